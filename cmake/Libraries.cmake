# The small libraries: from the system or the environment if they are there, else a pinned release.

include(FetchContent)

# fetch_library(NAME GITHUB_PROJECT TAG SHA256 [OPTION...]). Each hash is the one in conda-forge's recipe.
macro(fetch_library name project tag sha256)
  message(STATUS "${name} is not installed, or is too old, so ${tag} is fetched")
  FetchContent_Declare(${name} URL https://github.com/${project}/archive/${tag}.tar.gz URL_HASH SHA256=${sha256}
                       SYSTEM ${ARGN})
  FetchContent_MakeAvailable(${name})
endmacro()

# need_library(NAME LEAST_VERSION GITHUB_PROJECT TAG SHA256)
macro(need_library name least)
  find_package(${name} ${least} QUIET)
  if(NOT ${name}_FOUND)
    fetch_library(${name} ${ARGN})
  endif()
endmacro()

if(OPBENCH_JSON_HEADERS)
  add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
  target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${OPBENCH_JSON_HEADERS})
else()
  need_library(nlohmann_json 3.11 nlohmann/json v3.12.0
               4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
endif()

if(OPBENCH_CLI)
  set(FMT_INSTALL OFF)
  set(SPDLOG_FMT_EXTERNAL ON)
  need_library(fmt 9 fmtlib/fmt 11.2.0 bc23066d87ab3168f27cef3e97d545fa63314f5c79df5ea444d41d56f962c6af)
  need_library(spdlog 1.10 gabime/spdlog v1.15.3 15a04e69c222eb6c01094b5c7ff8a249b36bb22788d72519646fb85feb267e67)
  need_library(CLI11 2.1 CLIUtils/CLI11 v2.5.0 17e02b4cddc2fa348e5dbdbb582c59a3486fa2b2433e70a0c3bacb871334fd55)

  # Only its headers are used. Its own CMake files differ from packager to packager, and build its tests.
  find_path(RAPIDJSON_HEADERS rapidjson/encodedstream.h)
  if(NOT RAPIDJSON_HEADERS)
    fetch_library(rapidjson Tencent/rapidjson 24b5e7a8b27f42fa16b96fc70aade9106cf7102f
                  2d2601a82d2d3b7e143a3c8d43ef616671391034bc46891a9816b79cf2d3e7a8 SOURCE_SUBDIR include)
    set(RAPIDJSON_HEADERS ${rapidjson_SOURCE_DIR}/include)
  endif()
endif()
