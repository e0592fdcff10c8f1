process LMPHOS_QUANTIFY {
    tag "${meta.id}"
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container "${workflow.containerEngine in ['singularity', 'apptainer'] ? 'docker-daemon://' : ''}localhost/lmphos:0.1.0"

    input:
    tuple val(meta), path(results, stageAs: 'results?/*')
    tuple val(meta2), path(fasta, stageAs: 'fasta/*')
    tuple val(meta3), path(design, stageAs: 'design/*')

    output:
    tuple val(meta), path("${prefix}.quantities.parquet"), emit: quantities, optional: true
    tuple val(meta), path("${prefix}.matrix.tsv"), emit: matrix, optional: true
    tuple val(meta), path("${prefix}.design.tsv"), emit: design, optional: true
    tuple val("${task.process}"), val('lmphos'), eval("lmphos --version | sed 's/lmphos //'"), topic: versions, emit: versions_lmphos

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def quote = { paths -> [paths].flatten().collect { path -> "'" + path.toString().replace("'", "'\\''") + "'" }.join(' ') }
    // lmphos tells files of one name apart by their folders, so it is shown the real ones.
    def staged = [results].flatten().collect { path -> path.toString() }
    def copies = staged.countBy { path -> path.tokenize('/').last() }
    def sources = staged.collect { path -> copies[path.tokenize('/').last()] > 1 ? '"$(realpath ' + quote.call(path) + ')"' : quote.call(path) }
    prefix = task.ext.prefix ?: "${meta.id}"
    // With no design, results that have no intensities are no fault.
    """
    lmphos quantify \\
        ${sources.join(' ')} \\
        --fasta ${quote.call(fasta)} \\
        ${design ? '--design ' + quote.call(design) : '--optional --design-template ' + quote.call(prefix + '.design.tsv')} \\
        ${args} \\
        --matrix ${quote.call(prefix + '.matrix.tsv')} \\
        --output ${quote.call(prefix + '.quantities.parquet')}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    touch "${prefix}.quantities.parquet"
    """
}
