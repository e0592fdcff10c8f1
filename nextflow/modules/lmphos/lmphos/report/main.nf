process LMPHOS_REPORT {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container "${workflow.containerEngine in ['singularity', 'apptainer'] ? 'docker-daemon://' : ''}localhost/lmphos:0.1.0"

    input:
    tuple val(meta), path(sites, stageAs: 'sites/*'), path(psms, stageAs: 'psms/*'), path(candidates, stageAs: 'candidates/*')
    tuple val(meta2), path(fasta, stageAs: 'fasta/*')

    output:
    tuple val(meta), path("${prefix}.report.html"), emit: html
    tuple val(meta), path("${prefix}.report_*_mqc.json"), emit: multiqc
    tuple val("${task.process}"), val('lmphos'), eval("lmphos --version | sed 's/lmphos //'"), topic: versions, emit: versions_lmphos

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def quote = { paths -> [paths].flatten().collect { path -> "'" + path.toString().replace("'", "'\\''") + "'" }.join(' ') }
    def given = [fasta: fasta, psms: psms, candidates: candidates].findAll { _option, path -> path }
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    lmphos report \\
        ${quote.call(sites)} \\
        ${given.collect { option, path -> '--' + option + ' ' + quote.call(path) }.join(' ')} \\
        --name ${quote.call(meta.id)} \\
        ${args} \\
        --output ${quote.call(prefix + '.report.html')}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    touch "${prefix}.report.html"
    touch "${prefix}.report_sites_mqc.json"
    touch "${prefix}.report_summary_mqc.json"
    """
}
