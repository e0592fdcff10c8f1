process LMPHOS_PREDICT {
    tag "${meta.id}${shard ? ' ' + shard : ''}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container "${workflow.containerEngine in ['singularity', 'apptainer'] ? 'docker-daemon://' : ''}localhost/lmphos:0.1.0${task.accelerator ? '-cuda' : ''}"

    input:
    tuple val(meta), path(fasta, stageAs: 'fasta/*'), val(shard)
    tuple val(meta2), path(model, stageAs: 'model/*')

    output:
    tuple val(meta), path("${prefix}.predictions.parquet"), emit: predictions
    tuple val("${task.process}"), val('lmphos'), eval("lmphos --version | sed 's/lmphos //'"), topic: versions, emit: versions_lmphos

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def quote = { paths -> [paths].flatten().collect { path -> "'" + path.toString().replace("'", "'\\''") + "'" }.join(' ') }
    def part = shard ? "--shard ${quote.call(shard)}" : ''
    def weights = model ? "--model ${quote.call(model)}" : ''
    def device = task.accelerator ? 'cuda' : 'cpu'
    prefix = task.ext.prefix ?: (shard ? "${meta.id}.${shard.replace('/', 'of')}" : "${meta.id}")
    """
    lmphos predict \\
        ${quote.call(fasta)} \\
        ${part} \\
        ${weights} \\
        --device ${device} \\
        --threads ${task.cpus} \\
        ${args} \\
        --output ${quote.call(prefix + '.predictions.parquet')}
    """

    stub:
    prefix = task.ext.prefix ?: (shard ? "${meta.id}.${shard.replace('/', 'of')}" : "${meta.id}")
    """
    touch "${prefix}.predictions.parquet"
    """
}
