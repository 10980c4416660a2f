# Everything that builds, tests and runs pgwhet. `make` creates it in .env/main.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64 14.*
  - sysroot_linux-64 2.17.* # PostgreSQL's headers need its xlocale.h
  - cmake >=3.28
  - ninja >=1.12
  - ccache >=4.10
  - pkg-config >=0.29
  - zlib >=1.3
  - postgresql 18.*
  - libpq 18.*
  - nlohmann_json >=3.12
  - cli11 >=2.5
  - fmt >=11
  - libiconv >=1.17
  - libz3 >=4.13
  - xxhash >=0.8
  - gtest >=1.15
  - gmock >=1.15
