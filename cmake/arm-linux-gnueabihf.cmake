set(CMAKE_SYSTEM_PROCESSOR arm)
set(XP_TRIPLE arm-linux-gnueabihf)
include("${CMAKE_CURRENT_LIST_DIR}/CrossToolchain.cmake")
