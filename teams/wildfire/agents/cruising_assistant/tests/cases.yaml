- name: it scales a tree
  tool: volume-estimation
  input: {trees: [{species: Douglas-fir, dbh: 20, height: 100}]}
  expect: {tallied_volume_mbf: 0.37}
