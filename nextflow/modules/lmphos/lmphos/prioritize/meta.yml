name: lmphos_prioritize
description: Rank the sites that are worth a follow-up, each with a reason and a peptide to target
keywords:
  - phosphorylation
  - proteomics
  - ranking
  - targeted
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
    - sites:
        type: file
        description: Sites from `lmphos/merge`, or predictions
        pattern: '*.parquet'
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
output:
  candidates:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.candidates.parquet:
          type: file
          description: Site rows, best first
          pattern: '*.candidates.parquet'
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
