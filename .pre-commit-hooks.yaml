- id: kmquant
  name: shrink images
  description: Replace images with smaller indexed ones of the same format.
  entry: kmquant compress --in-place
  language: python
  files: '(?i)\.(a?png|gif|webp|tiff?|bmp)$'
  require_serial: true  # it uses every core itself

- id: kmquant-check
  name: check that images are small
  description: Fail if an image would shrink by 5% or more. Changes nothing.
  entry: kmquant compress --check
  language: python
  files: '(?i)\.(a?png|gif|webp|tiff?|bmp)$'
  require_serial: true
