#include "numerics/dumps/dataset.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "text/error.h"
#include "text/file_kind.h"
#include "text/strings.h"

namespace opbench::numerics {
namespace {

using hdf5::Handle;

const NumberFormat* real_dtype(hid_t type) {
  const std::size_t bits = 8 * H5Tget_size(type);
  switch (H5Tget_class(type)) {
    case H5T_INTEGER: {
      const std::string kind = H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int";
      const NumberFormat* exact = find_format(kind + std::to_string(bits));
      return exact != nullptr ? exact : find_format(kind + "64");
    }
    case H5T_FLOAT: {
      std::size_t sign_at = 0, exponent_at = 0, exponent = 0, mantissa_at = 0, mantissa = 0;
      H5Tget_fields(type, &sign_at, &exponent_at, &exponent, &mantissa_at, &mantissa);
      if (exponent == 5 && mantissa == 10) return find_format("float16");
      if (exponent == 8 && mantissa == 7) return find_format("bfloat16");
      if (exponent == 5 && mantissa == 2) return find_format("float8_e5m2");
      if (exponent == 4 && mantissa == 3) return find_format("float8_e4m3fn");
      return find_format(bits <= 32 ? "float32" : "float64");
    }
    default:
      return nullptr;
  }
}

/// The dtype of a in_file type, and the type in memory that HDF5 is to convert it to.
std::pair<const NumberFormat*, Handle> reading_of(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_ENUM) {
    Handle native(H5Tget_native_type(type, H5T_DIR_DEFAULT));
    const bool is_bool = H5Tequal(native, *hdf5::type_of(*find_format("bool"))) > 0;
    return {is_bool ? find_format("bool") : real_dtype(Handle(H5Tget_super(native))), std::move(native)};
  }
#if H5_VERSION_GE(2, 0, 0)
  if (kind == H5T_COMPLEX) {
    const bool wide = H5Tget_size(type) > 8;
    return {find_format(wide ? "complex128" : "complex64"),
            Handle(H5Tcomplex_create(wide ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT))};
  }
#endif
  const NumberFormat* dtype = real_dtype(type);
  if (kind == H5T_COMPOUND && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "r") >= 0 &&
      H5Tget_member_index(type, "i") >= 0 && H5Tget_member_class(type, 0) == H5T_FLOAT) {
    dtype = find_format(H5Tget_size(type) > 8 ? "complex128" : "complex64");
  }
  if (dtype == nullptr) return {};
  if (auto standard = hdf5::type_of(*dtype)) return {dtype, std::move(*standard)};
  Handle unconverted(H5Tcopy(type));
  H5Tset_order(unconverted, H5Tget_order(H5T_NATIVE_FLOAT));
  return {dtype, std::move(unconverted)};
}

/// The attribute `name`, if it is one value of class `kind`.
std::optional<Handle> attribute_of(hid_t object, const char* name, H5T_class_t kind) {
  if (H5Aexists(object, name) <= 0) return std::nullopt;
  Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Tget_class(Handle(H5Aget_type(attribute))) != kind) return std::nullopt;
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) return std::nullopt;
  return attribute;
}

std::string text_attribute(hid_t object, const char* name) {
  const auto attribute = attribute_of(object, name, H5T_STRING);
  if (!attribute) return {};
  const Handle type(H5Aget_type(*attribute));
  if (H5Tis_variable_str(type) <= 0) {
    std::string text(H5Tget_size(type), '\0');
    hdf5::require(H5Aread(*attribute, type, text.data()), name);
    return text.substr(0, text.find('\0'));
  }
  char* owned = nullptr;
  hdf5::require(H5Aread(*attribute, type, static_cast<void*>(&owned)), name);
  std::string text = owned != nullptr ? owned : "";
  H5free_memory(owned);
  return text;
}

/// HDF5's own message names only the plugin folder of the machine that built it.
void refuse_absent_filters(hid_t dataset, const std::string& label) {
  const Handle properties(H5Dget_create_plist(dataset), label);
  for (int index = 0; index < H5Pget_nfilters(properties); ++index) {
    std::array<char, 64> name{};
    const auto filter =
        H5Pget_filter2(properties, index, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(
        text::concat(label, " is compressed with the filter \"", name.data(), "\" (", filter,
                     "), which this HDF5 lacks. Set HDF5_PLUGIN_PATH to a folder that has its plugin, "
                     "or write the file with compression=\"gzip\""));
  }
}

/// What a file tells of when a dataset was written, from the surest sign to the least.
struct GroupMember {
  std::string name;
  bool hard = false;
  std::optional<std::int64_t> order;     ///< The attribute that opbench and its recorder write.
  std::optional<std::int64_t> creation;  ///< HDF5's own count, which starts again in each group.
  haddr_t address = 0;
};

std::vector<GroupMember> links_in(hid_t file, const std::string& path) {
  std::vector<GroupMember> links;
  const auto collect = [](hid_t group, const char* name, const H5L_info2_t* info, void* all) {
    GroupMember link{.name = name, .hard = info->type == H5L_TYPE_HARD};
    if (info->corder_valid) link.creation = info->corder;
    if (link.hard) H5VLnative_token_to_addr(group, info->u.token, &link.address);
    static_cast<std::vector<GroupMember>*>(all)->push_back(std::move(link));
    return herr_t{0};
  };
  hdf5::require(H5Lvisit2(file, H5_INDEX_NAME, H5_ITER_INC, collect, &links), path + ": cannot be listed");
  return links;
}

void locate(GroupMember& link, hid_t dataset) {
  if (const auto attribute = attribute_of(dataset, "order", H5T_INTEGER)) {
    hdf5::require(H5Aread(*attribute, H5T_NATIVE_INT64, &link.order.emplace()), link.name);
  }
  // A header or a small dataset may fill an earlier gap, but seldom do both.
  if (const haddr_t data = H5Dget_offset(dataset); data != HADDR_UNDEF) {
    link.address = std::max(link.address, data);
  }
}

/// False if it had only addresses to go by.
bool sort_as_written(std::vector<GroupMember>& links) {
  const auto folder = [](const GroupMember& link) { return link.name.substr(0, link.name.rfind('/') + 1); };
  const bool numbered =
      std::ranges::all_of(links, [](const GroupMember& link) { return link.order.has_value(); });
  const bool counted = std::ranges::all_of(
      links, [&](const GroupMember& link) { return link.creation && folder(link) == folder(links.front()); });
  std::ranges::stable_sort(links, {}, [&](const GroupMember& link) {
    if (numbered) return *link.order;
    return counted ? *link.creation : static_cast<std::int64_t>(link.address);
  });
  return numbered || counted;
}

}  // namespace

std::optional<Dataset> Dataset::from(Handle object, std::string label) {
  Dataset dataset;
  std::tie(dataset.dtype_, dataset.memory_type_) = reading_of(Handle(H5Dget_type(object), label));
  const Handle space(H5Dget_space(object), label);
  if (dataset.dtype_ == nullptr || H5Sget_simple_extent_type(space) == H5S_NULL) return std::nullopt;
  std::vector<hsize_t> shape(std::max(H5Sget_simple_extent_ndims(space), 0));
  hdf5::require(H5Sget_simple_extent_dims(space, shape.data(), nullptr), label);
  dataset.shape_.assign(shape.begin(), shape.end());
  const NumberFormat* stated = find_format(text_attribute(object, "dtype"));
  dataset.original_ = stated != nullptr ? stated : dataset.dtype_;
  dataset.object_ = std::move(object);
  dataset.label_ = std::move(label);
  return dataset;
}

Extent Dataset::chunk() const {
  std::vector<hsize_t> chunk(shape_.size(), 1);
  const Handle properties(H5Dget_create_plist(object_), label_);
  if (H5Pget_layout(properties) == H5D_CHUNKED) {
    hdf5::require(H5Pget_chunk(properties, static_cast<int>(chunk.size()), chunk.data()), label_);
  }
  return {chunk.begin(), chunk.end()};
}

void Dataset::read(const Block& block, std::vector<std::byte>& buffer) const {
  buffer.resize(std::max(buffer.size(), block.elements * dtype_->element_size()));
  const Handle in_file(H5Dget_space(object_), label_);
  hdf5::select(in_file, block);
  const Handle wanted = hdf5::space_of(block.count);
  if (H5Dread(object_, memory_type_, wanted, in_file, H5P_DEFAULT, buffer.data()) >= 0) return;
  // The next call to HDF5 would clear its reason.
  const hid_t reason = H5Eget_current_stack();
  refuse_absent_filters(object_, label_);
  H5Eset_current_stack(reason);
  hdf5::fail(label_ + " cannot be read");
}

DatasetFile::DatasetFile(std::string path) : path_(std::move(path)) {
  if (std::filesystem::is_directory(path_))
    throw InputError(path_ + ": is a folder; name an HDF5 file in it");
  const Handle access = hdf5::file_access();
  // Room for the compressed chunks that a block of the other file's shape cuts through.
  H5Pset_cache(access, 0, 10007, std::size_t{64} << 20, 1);
  if (H5Fis_accessible(path_.c_str(), access) == 0) {
    std::string head(text::file_head_bytes, '\0');
    head.resize(std::ifstream(path_, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
    if (const auto kind = text::kind_of_file(head, path_); kind != text::FileKind::unknown)
      throw InputError(text::wrong_file(path_, "an HDF5 file", kind));
  }
  file_ = Handle(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access), path_ + ": cannot be opened as HDF5");

  std::vector<GroupMember> numeric;
  for (GroupMember& link : links_in(file_, path_)) {
    const hid_t id = H5Oopen(file_, link.name.c_str(), H5P_DEFAULT);
    if (id < 0 && !link.hard) {
      others_.push_back(link.name);
      continue;
    }
    Handle object(id, path_ + ": " + link.name);
    const H5I_type_t kind = H5Iget_type(object);
    if (kind != H5I_DATASET && link.hard) continue;
    if (kind == H5I_DATASET) locate(link, object);
    if (kind == H5I_DATASET && Dataset::from(std::move(object), path_ + ": " + link.name)) {
      numeric.push_back(std::move(link));
    } else {
      others_.push_back(link.name);
    }
  }
  records_order_ = sort_as_written(numeric);
  for (GroupMember& link : numeric) names_.push_back(std::move(link.name));
}

Dataset DatasetFile::open(const std::string& name) const {
  const std::string label = path_ + ": " + name;
  return Dataset::from(Handle(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), label), label).value();
}

}  // namespace opbench::numerics
