process LMPHOS_MERGE {
    tag "${meta.id}"
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container "${workflow.containerEngine in ['singularity', 'apptainer'] ? 'docker-daemon://' : ''}localhost/lmphos:0.1.0"

    input:
    tuple val(meta), path(results, stageAs: 'results?/*')
    tuple val(meta2), path(fasta, stageAs: 'fasta/*')
    tuple val(meta3), path(predictions, stageAs: 'predictions?/*')

    output:
    tuple val(meta), path("${prefix}.sites.parquet"), emit: sites
    tuple val(meta), path("${prefix}.evidence.parquet"), emit: evidence
    tuple val("${task.process}"), val('lmphos'), eval("lmphos --version | sed 's/lmphos //'"), topic: versions, emit: versions_lmphos
    tuple val(meta), path("${prefix}.confident_sites.tsv"), emit: confident_sites

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def quote = { paths -> [paths].flatten().collect { path -> "'" + path.toString().replace("'", "'\\''") + "'" }.join(' ') }
    // lmphos tells files of one name apart by their folders, so it is shown the real ones.
    def staged = [results].flatten().collect { path -> path.toString() }
    def copies = staged.countBy { path -> path.tokenize('/').last() }
    def sources = staged.collect { path -> copies[path.tokenize('/').last()] > 1 ? '"$(realpath ' + quote.call(path) + ')"' : quote.call(path) }
    def stored = predictions ? "--predictions ${quote.call(predictions)}" : ''
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    lmphos merge \\
        ${sources.join(' ')} \\
        ${stored} \\
        --fasta ${quote.call(fasta)} \\
        --device cpu \\
        --threads ${task.cpus} \\
        ${args} \\
        --confident-sites ${quote.call(prefix + '.confident_sites.tsv')} \\
        --evidence ${quote.call(prefix + '.evidence.parquet')} \\
        --output ${quote.call(prefix + '.sites.parquet')}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    touch "${prefix}.sites.parquet"
    touch "${prefix}.evidence.parquet"
    touch "${prefix}.confident_sites.tsv"
    """
}
