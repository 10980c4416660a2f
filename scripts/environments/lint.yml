channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools 21.*
  - clang-21 21.* # Has the compiler's own headers, which clang-tidy needs.
