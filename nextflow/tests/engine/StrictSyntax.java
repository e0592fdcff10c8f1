import java.io.File;
import java.util.ArrayList;
import java.util.List;
import nextflow.config.control.ConfigParser;
import nextflow.script.control.ScriptParser;
import org.codehaus.groovy.control.SourceUnit;
import org.codehaus.groovy.control.messages.SyntaxErrorMessage;

/** Prints what Nextflow's strict parser rejects in the given scripts and configurations. */
class StrictSyntax {
    public static void main(String[] paths) {
        var scripts = new ScriptParser();
        var configs = new ConfigParser();
        List<SourceUnit> sources = new ArrayList<>();
        for (var path : paths)
            sources.add(path.endsWith(".nf") ? scripts.parse(new File(path)) : configs.parse(new File(path)));
        scripts.analyze();
        configs.analyze();

        var status = 0;
        for (var source : sources) {
            if (!source.getErrorCollector().hasErrors())
                continue;
            status = 1;
            for (var error : source.getErrorCollector().getErrors())
                System.out.println(source.getName() + ": " + ((SyntaxErrorMessage) error).getCause().getMessage());
        }
        System.exit(status);
    }
}
