# What building and running opbench needs. scripts/build installs it under .deps/.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.14.1=cpu*
  - gxx=14
  - cmake>=4
  - ninja
  - ccache
  - nlohmann_json
  - rapidjson
  - cli11
  - fmt
  - spdlog
  - libarchive
  - hdf5=*=nompi*
