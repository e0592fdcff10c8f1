name: lmphos_downloadmodel
description: Put a named model, with its backbone, in a folder that needs no network afterwards
keywords:
  - phosphorylation
  - proteomics
  - model
  - download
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
        description: Groovy map that names the model, such as `[ id:'compact' ]`
    - name:
        type: string
        description: A name from `lmphos models list`
output:
  model:
    - - meta:
          type: map
          description: Groovy map that names the model, such as `[ id:'compact' ]`
      - ${prefix}:
          type: directory
          description: The model folder, for `lmphos/predict`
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
