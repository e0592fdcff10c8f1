process LMPHOS_COMPARE {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container "${workflow.containerEngine in ['singularity', 'apptainer'] ? 'docker-daemon://' : ''}localhost/lmphos:0.1.0"

    input:
    tuple val(meta), path(quantities, stageAs: 'quantities/*')
    tuple val(meta2), path(design, stageAs: 'design/*'), val(contrasts)
    tuple val(meta3), path(proteome, stageAs: 'proteome/*'), path(proteome_design, stageAs: 'proteome_design/*')

    output:
    tuple val(meta), path("${prefix}.changes.parquet"), emit: changes
    tuple val("${task.process}"), val('lmphos'), eval("lmphos --version | sed 's/lmphos //'"), topic: versions, emit: versions_lmphos

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def quote = { paths -> [paths].flatten().collect { path -> "'" + path.toString().replace("'", "'\\''") + "'" }.join(' ') }
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    lmphos compare \\
        ${quote.call(quantities)} \\
        --design ${quote.call(design)} \\
        ${contrasts.collect { pair -> '--contrast ' + quote.call(pair) }.join(' ')} \\
        ${proteome ? '--proteome ' + quote.call(proteome) : ''} \\
        ${proteome_design ? '--proteome-design ' + quote.call(proteome_design) : ''} \\
        ${args} \\
        --output ${quote.call(prefix + '.changes.parquet')}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    touch "${prefix}.changes.parquet"
    """
}
