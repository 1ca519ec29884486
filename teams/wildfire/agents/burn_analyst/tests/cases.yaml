- name: it classifies a pair of images
  ask: How severe was the burn? These are from Landsat 8.
  files: [../../sample/invented-before.tif, ../../sample/invented-after.tif]
  says: acres burned

- name: it asks which satellite took them
  ask: How severe was the burn?
  files: [../../sample/invented-before.tif, ../../sample/invented-after.tif]
  asks: which satellite
