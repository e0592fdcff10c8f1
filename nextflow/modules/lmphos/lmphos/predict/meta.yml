name: lmphos_predict
description: Give each S, T and Y of a FASTA a probability of being phosphorylated, on a GPU where the
  task has an accelerator
keywords:
  - phosphorylation
  - proteomics
  - prediction
  - protein language model
tools:
  - lmphos:
      description: Phosphosite prediction, merged with the sites that mass spectrometry found
      doi: no DOI available
      licence:
        - Apache-2.0
      identifier: ''
input:
  - - meta:
        type: map
        description: Groovy map that names the FASTA, such as `[ id:'human' ]`
    - fasta:
        type: file
        description: Proteins; may be compressed
        pattern: '*.{fasta,fa,faa}{,.gz,.xz}'
        ontologies:
          - edam: http://edamontology.org/format_1929
    - shard:
        type: string
        description: '`I/N` for the I-th of N parts of about equal residues, or `[]` for the whole'
  - - meta2:
        type: map
        description: Groovy map that names the model, such as `[ id:'compact' ]`
    - model:
        type: directory
        description: A folder from `lmphos/downloadmodel` or `lmphos train`, or `[]` for the default model
output:
  predictions:
    - - meta:
          type: map
          description: Groovy map that names the FASTA, such as `[ id:'human' ]`
      - ${prefix}.predictions.parquet:
          type: file
          description: One row for each S, T and Y
          pattern: '*.predictions.parquet'
          ontologies: []
  versions_lmphos:
    - - ${task.process}:
          type: string
          description: The name of the process
      - lmphos:
          type: string
          description: The name of the tool
      - lmphos --version | sed 's/lmphos //':
          type: eval
          description: The command that gives the tool's version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - lmphos:
          type: string
          description: The name of the tool
      - lmphos --version | sed 's/lmphos //':
          type: eval
          description: The command that gives the tool's version
authors:
  - lmphos contributors
maintainers:
  - lmphos contributors
