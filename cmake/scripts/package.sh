#!/bin/bash
# ./dev package
source cmake/scripts/common.sh

install_packages build package
build_product
cmake --build build --target package
