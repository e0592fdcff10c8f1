process LMPHOS_DOWNLOADMODEL {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container "${workflow.containerEngine in ['singularity', 'apptainer'] ? 'docker-daemon://' : ''}localhost/lmphos:0.1.0"

    input:
    tuple val(meta), val(name)

    output:
    tuple val(meta), path("${prefix}"), emit: model
    tuple val("${task.process}"), val('lmphos'), eval("lmphos --version | sed 's/lmphos //'"), topic: versions, emit: versions_lmphos

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def quote = { paths -> [paths].flatten().collect { path -> "'" + path.toString().replace("'", "'\\''") + "'" }.join(' ') }
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    lmphos models download \\
        ${quote.call(name)} \\
        ${args} \\
        --output ${quote.call(prefix)}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    mkdir "${prefix}"
    touch "${prefix}/card.json"
    """
}
