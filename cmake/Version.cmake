# Run as a script at each build. It rewrites OUTPUT only when the commit has changed.
cmake_minimum_required(VERSION 3.25...3.31)
set(commit unknown)
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=12 --exclude=*
                  OUTPUT_VARIABLE described OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
elseif(EXISTS ${SOURCE}/COMMIT)
  file(STRINGS ${SOURCE}/COMMIT described)
endif()
if(described)
  set(commit ${described})
endif()
# The copy of the sources that is installed has no repository, and takes this file along.
cmake_path(REPLACE_FILENAME OUTPUT COMMIT OUTPUT_VARIABLE record)
file(CONFIGURE OUTPUT ${record} @ONLY CONTENT "@commit@\n")
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "protocol/version.h"
const char* const opbench::release = "@VERSION@";
const char* const opbench::commit = "@commit@";
]])
