name: lmphos_quantify
description: Sum intensities for each phosphosite and sample, and normalize them
keywords:
  - phosphorylation
  - proteomics
  - quantification
  - normalization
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
        description: Groovy map that names the study, such as `[ id:'liver' ]`
    - results:
        type: file
        description: Search results, the PSMs from `lmphos/rescore`, or both. A file whose PSMs are among
          the rescored ones counts once
        ontologies: []
  - - meta2:
        type: map
        description: Groovy map that names the FASTA, such as `[ id:'human' ]`
    - fasta:
        type: file
        description: The proteins that were searched; may be compressed
        pattern: '*.{fasta,fa,faa}{,.gz,.xz}'
        ontologies:
          - edam: http://edamontology.org/format_1929
  - - meta3:
        type: map
        description: Groovy map that names the design
    - design:
        type: file
        description: Each run's condition. With `[]`, a sample is the engine's own or else a run
        ontologies: []
output:
  quantities:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.quantities.parquet:
          type: file
          description: One row for each site group, multiplicity and sample. With no design, it is absent if there are no intensities
          pattern: '*.quantities.parquet'
          ontologies: []
  matrix:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.matrix.tsv:
          type: file
          description: The normalized values, with a column for each sample
          pattern: '*.matrix.tsv'
          ontologies:
            - edam: http://edamontology.org/format_3475 # TSV
  design:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.design.tsv:
          type: file
          description: A design to fill in, if none was given
          pattern: '*.design.tsv'
          ontologies:
            - edam: http://edamontology.org/format_3475 # TSV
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
