// Checks against nextflow_schema.json. The nf-schema plugin would do this too, but it has to be
// downloaded when the run starts, and many clusters have no network.

def checkParameters(given) {
    def groups = schemaGroups()
    def rules = groups.collectEntries { group -> group['properties'] }
    def required = groups.collectMany { group -> group.required ?: [] }

    // Site configurations bring parameters of their own. An unknown one that was typed is a slip.
    def faults = given.keySet()
        .findAll { name -> !rules.containsKey(name) && workflow.commandLine.split(/[\s=]/).contains('--' + name) }
        .collect { name -> "--${name} is not a parameter of this pipeline; see --help" }
    rules.each { name, rule ->
        def fault = given[name] == null ? (name in required ? 'is required' : null) : faultOf(given[name], rule)
        if (fault) {
            faults.add("--${name} ${fault}")
        }
    }
    if (faults) {
        error(faults.join('\n'))
    }
}

// 'EGF vs control; HGF vs control' as a list of pairs
def readContrasts() {
    [contrast: 'design', proteome: 'contrast', proteome_design: 'proteome'].each { name, needed ->
        if (params[name] != null && params[needed] == null) {
            error("--${name} needs --${needed}")
        }
    }
    return (params.contrast ?: '').toString().tokenize(';').findAll { text -> text.trim() }.collect { text ->
        def pair = text.trim().split(/\s+vs\.?\s+/).toList()
        if (pair.size() != 2) {
            error("--contrast is written 'TREATED vs CONTROL', with ; between several; not '${text.trim()}'")
        }
        pair
    }
}

def describeParameters() {
    def sections = schemaGroups().collect { group ->
        def lines = group['properties'].collect { name, rule ->
            def choices = rule['enum'] ? " [${rule['enum'].join('|')}]" : ''
            def preset = rule['default'] == null ? '' : " [default: ${rule['default']}]"
            "  --${name.padRight(18)}${rule.description}${choices}${preset}"
        }
        "${group.title}\n${lines.join('\n')}\n"
    }
    return sections.join('\n')
}

def schemaGroups() {
    return new groovy.json.JsonSlurper().parseText(file("${moduleDir}/../../nextflow_schema.json", glob: false).text)['$defs'].values()
}

// Values are judged as text, because newer engines pass the command line on as text.
def faultOf(value, rule) {
    def text = value.toString()
    if (rule.type != 'boolean' && text in ['', 'true']) {
        return 'needs a value'
    }
    if (rule.type == 'boolean' && !(text in ['true', 'false'])) {
        return "takes no value but true or false, not '${text}'"
    }
    if (rule['enum'] && !rule['enum'].contains(text)) {
        return "must be one of ${rule['enum'].join(', ')}, not '${text}'"
    }
    if (rule.type == 'integer' && !text.isInteger()) {
        return "must be a whole number, not '${text}'"
    }
    if (rule.type == 'number' && !text.isBigDecimal()) {
        return "must be a number, not '${text}'"
    }
    if (rule.minimum != null && text.toBigDecimal() < rule.minimum) {
        return "must be at least ${rule.minimum}, not ${text}"
    }
    if (rule.maximum != null && text.toBigDecimal() > rule.maximum) {
        return "must be at most ${rule.maximum}, not ${text}"
    }
    if (rule.exists && !file(text, glob: false).isFile()) {
        return "names no file: ${text}"
    }
    return null
}
