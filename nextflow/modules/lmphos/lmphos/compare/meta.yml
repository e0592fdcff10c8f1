name: lmphos_compare
description: Test which phosphosites differ between conditions
keywords:
  - phosphorylation
  - proteomics
  - differential abundance
  - statistics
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
    - quantities:
        type: file
        description: The table from `lmphos/quantify`
        ontologies: []
  - - meta2:
        type: map
        description: Groovy map that names the design
    - design:
        type: file
        description: Each run's condition
        ontologies: []
    - contrasts:
        type: list
        description: Pairs of the treated and the control condition, such as `[['EGF', 'control']]`
  - - meta3:
        type: map
        description: Groovy map that names the table of proteins
    - proteome:
        type: file
        description: The proteins' own levels, or `[]`
        ontologies: []
    - proteome_design:
        type: file
        description: The design of that table, or `[]` if its columns are named after the samples
        ontologies: []
output:
  changes:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.changes.parquet:
          type: file
          description: One row for each site group, multiplicity and contrast
          pattern: '*.changes.parquet'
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
