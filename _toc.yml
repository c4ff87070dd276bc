format: jb-book
root: book/index
parts:
  - caption: Try it
    chapters:
      - file: book/explorer
  - caption: How to
    numbered: 1
    chapters:
      - file: book/prediction
      - file: book/infilling
      - file: book/candidates
      - file: book/your_study
  - caption: How it works, and how well
    numbered: 1
    chapters:
      - file: book/atlas
      - file: book/accuracy
      - file: book/infilling_accuracy
      - file: book/advice
  - caption: The paper, reproduced
    numbered: 1
    chapters:
      - file: book/data
      - file: book/words
      - file: book/training
      - file: book/evaluation
      - file: book/paper_applications
  - caption: Reference
    chapters:
      - file: book/reference/commands
      - file: book/reference/api
      - file: book/reference/files
      - file: book/reference/pooling
      - file: book/reference/model_card
      - file: book/reference/benchmarks
      - file: book/reference/hardware
      - file: book/reference/contributing
      - file: book/glossary
      - file: book/bibliography
