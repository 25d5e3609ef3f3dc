#include "numerics/dumps/hdf5.h"

#include <cstdint>
#include <string_view>

#include "text/error.h"

namespace opbench::numerics::hdf5 {
namespace {

Handle half_type() {
  Handle type(H5Tcopy(H5T_NATIVE_FLOAT));
  H5Tset_fields(type, 15, 10, 5, 0, 10);
  H5Tset_size(type, 2);
  H5Tset_ebias(type, 15);
  return type;
}

Handle bool_type() {
  Handle type(H5Tenum_create(H5T_NATIVE_INT8));
  const std::int8_t no = 0, yes = 1;
  H5Tenum_insert(type, "FALSE", &no);
  H5Tenum_insert(type, "TRUE", &yes);
  return type;
}

Handle complex_type(hid_t part) {
  const std::size_t width = H5Tget_size(part);
  Handle type(H5Tcreate(H5T_COMPOUND, 2 * width));
  H5Tinsert(type, "r", 0, part);
  H5Tinsert(type, "i", width, part);
  return type;
}

}  // namespace

void fail(const std::string& what) {
  std::string reason;
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &reason);
  // A failed system call is described with all of its arguments.
  constexpr std::string_view marker = "error message = '";
  if (const auto found = reason.find(marker); found != std::string::npos) {
    const auto start = found + marker.size();
    reason = reason.substr(start, reason.find('\'', start) - start);
  }
  throw InputError(reason.empty() ? what : what + ": " + reason);
}

Handle::Handle(hid_t id, const std::string& what) : id_(id) {
  if (id < 0) fail(what);
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

Handle file_access() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return Handle(H5Pcreate(H5P_FILE_ACCESS));
}

Handle space_of(const Extent& shape) {
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return Handle(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

void select(hid_t space, const Block& block) {
  if (block.count.empty()) return;
  const std::vector<hsize_t> start(block.start.begin(), block.start.end());
  const std::vector<hsize_t> count(block.count.begin(), block.count.end());
  require(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), "HDF5");
}

std::optional<Handle> type_of(const NumberFormat& dtype) {
  if (dtype.name == "bool") return bool_type();
  if (dtype.name == "float16") return half_type();
  if (dtype.name == "complex64") return complex_type(H5T_NATIVE_FLOAT);
  if (dtype.name == "complex128") return complex_type(H5T_NATIVE_DOUBLE);
  const std::initializer_list<std::pair<std::string_view, hid_t>> plain{
      {"float32", H5T_NATIVE_FLOAT}, {"float64", H5T_NATIVE_DOUBLE}, {"int8", H5T_NATIVE_INT8},
      {"int16", H5T_NATIVE_INT16},   {"int32", H5T_NATIVE_INT32},    {"int64", H5T_NATIVE_INT64},
      {"uint8", H5T_NATIVE_UINT8},   {"uint16", H5T_NATIVE_UINT16},  {"uint32", H5T_NATIVE_UINT32},
      {"uint64", H5T_NATIVE_UINT64}};
  for (const auto& [name, type] : plain) {
    if (dtype.name == name) return Handle(H5Tcopy(type));
  }
  return std::nullopt;
}

}  // namespace opbench::numerics::hdf5
