process LMPHOS_PRIORITIZE {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container "${workflow.containerEngine in ['singularity', 'apptainer'] ? 'docker-daemon://' : ''}localhost/lmphos:0.1.0"

    input:
    tuple val(meta), path(sites, stageAs: 'sites/*')
    tuple val(meta2), path(fasta, stageAs: 'fasta/*')

    output:
    tuple val(meta), path("${prefix}.candidates.parquet"), emit: candidates
    tuple val("${task.process}"), val('lmphos'), eval("lmphos --version | sed 's/lmphos //'"), topic: versions, emit: versions_lmphos

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def quote = { paths -> [paths].flatten().collect { path -> "'" + path.toString().replace("'", "'\\''") + "'" }.join(' ') }
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    lmphos prioritize \\
        ${quote.call(sites)} \\
        --fasta ${quote.call(fasta)} \\
        ${args} \\
        --output ${quote.call(prefix + '.candidates.parquet')}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    touch "${prefix}.candidates.parquet"
    """
}
