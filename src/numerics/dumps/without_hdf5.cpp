// What a build without HDF5 has in place of diff.cpp and dump.cpp.

#include "numerics/dumps/diff.h"
#include "numerics/dumps/dump.h"
#include "text/error.h"

namespace opbench::numerics {
namespace {

[[noreturn]] void refuse(const std::string& feature) {
  throw InputError(
      feature +
      " needs HDF5, and this opbench was built without it. The wheel has it. Or install HDF5 1.12 or later "
      "(conda-forge: hdf5), and build again with -DOPBENCH_HDF5=ON");
}

}  // namespace

Diff diff_files(const std::string& /*a*/, const std::string& /*b*/, const DiffOptions& /*options*/) {
  refuse("opbench diff");
}

std::unique_ptr<Dump> open_dump(const std::filesystem::path& /*path*/, os::Existing /*existing*/) {
  refuse("--dump");
}

}  // namespace opbench::numerics
