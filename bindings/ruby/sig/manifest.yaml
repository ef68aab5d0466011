dependencies:
  - name: logger
  - name: monitor
  - name: pathname
  - name: set
