// Takes the place of archive.cpp where libarchive is not installed.
#include "trace/read/archive.h"

namespace opbench::trace {

void for_each_entry(const Member& packed, const VisitEntry& /*visit*/) {
  throw InputError(packed.name +
                   ": this opbench was built without libarchive, and reads only plain JSON. Unpack the file, "
                   "or install libarchive and build again");
}

}  // namespace opbench::trace
