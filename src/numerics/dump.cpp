#include "numerics/dump.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "numerics/blocks.h"
#include "numerics/evaluation.h"
#include "numerics/hdf5.h"
#include "sweep/selection.h"

namespace opbench::numerics {
namespace {

void set_attribute(hid_t object, const char* name, hid_t type, const void* value) {
  const hdf5::Handle space(H5Screate(H5S_SCALAR));
  const hdf5::Handle attribute(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT), name);
  hdf5::require(H5Awrite(attribute, type, value), name);
}

void set_text(hid_t object, const char* name, const std::string& text) {
  const hdf5::Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  const char* characters = text.c_str();
  set_attribute(object, name, type, static_cast<const void*>(&characters));
}

/// Empty if the group has none.
std::string key_of(hid_t file, const std::string& group) {
  if (H5Aexists_by_name(file, group.c_str(), "key", H5P_DEFAULT) <= 0) return {};
  const hdf5::Handle attribute(H5Aopen_by_name(file, group.c_str(), "key", H5P_DEFAULT, H5P_DEFAULT), group);
  const hdf5::Handle type(H5Aget_type(attribute)), space(H5Aget_space(attribute));
  char* characters = nullptr;
  if (H5Tis_variable_str(type) <= 0 || H5Sget_simple_extent_npoints(space) != 1) return {};
  hdf5::require(H5Aread(attribute, type, static_cast<void*>(&characters)), group);
  const std::unique_ptr<char, herr_t (*)(void*)> owned(characters, H5free_memory);
  return characters ? characters : "";
}

/// Properties that make h5py list a group's members as they were written.
hdf5::Handle in_order(hid_t kind) {
  hdf5::Handle properties(H5Pcreate(kind));
  H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
  return properties;
}

/// `count` elements as float32 or complex64, which hold each value of a narrower float exactly.
std::vector<float> widened(const Dtype& dtype, const std::byte* bytes, std::size_t count) {
  std::vector<double> numbers(count * dtype.parts);
  dtype.decode(bytes, numbers);
  return {numbers.begin(), numbers.end()};
}

hdf5::Handle write_dataset(hid_t group, const protocol::TensorFile& tensor, const std::string& label) {
  const std::size_t elements = element_count(tensor);
  const Dtype* dtype = find_dtype(tensor.dtype);
  // A dtype that is not read as numbers keeps its bits.
  const std::size_t width = elements > 0 ? std::filesystem::file_size(tensor.file) / elements : 1;
  if (dtype == nullptr) dtype = find_dtype("uint" + std::to_string(8 * width));
  if (dtype == nullptr) throw InputError(label + ": " + tensor.dtype + " cannot be stored");
  const bool widen = !hdf5::type_of(*dtype);
  const hdf5::Handle type =
      *hdf5::type_of(widen ? *find_dtype(dtype->parts == 2 ? "complex64" : "float32") : *dtype);

  const Extent shape(tensor.shape.begin(), tensor.shape.end());
  const hdf5::Handle space = hdf5::space_of(shape);
  hdf5::Handle dataset(
      H5Dcreate2(group, tensor.name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), label);
  TensorReader reader(tensor);
  for_each_block(shape, Extent(shape.size(), 1), [&](const Block& block) {
    const std::byte* bytes = reader.next(block.elements * dtype->element_size());
    const auto floats = widen ? widened(*dtype, bytes, block.elements) : std::vector<float>();
    hdf5::select(space, block);
    const void* values = widen ? static_cast<const void*>(floats.data()) : bytes;
    hdf5::require(H5Dwrite(dataset, type, hdf5::space_of(block.count), space, H5P_DEFAULT, values), label);
  });
  return dataset;
}

class Hdf5Dump : public Dump {
 public:
  Hdf5Dump(const std::filesystem::path& path, bool keep) : path_(path) {
    const bool exists = std::filesystem::exists(path);
    if (exists && !std::filesystem::is_regular_file(path))
      throw InputError("--dump " + path_ + ": is not a file");
    if (access((exists ? path : std::filesystem::absolute(path).parent_path()).c_str(), W_OK) != 0) {
      throw InputError("--dump " + path_ + ": " + std::strerror(errno));
    }
    if (!exists || !keep) return;
    file_.emplace(H5Fopen(path_.c_str(), H5F_ACC_RDWR, hdf5::file_access()), path_ + ": cannot be added to");
    if (H5Aexists(*file_, "next_order") > 0) {
      const hdf5::Handle attribute(H5Aopen(*file_, "next_order", H5P_DEFAULT), path_);
      if (H5Aget_storage_size(attribute) == sizeof order_) H5Aread(attribute, H5T_NATIVE_INT64, &order_);
    }
  }

  void add(const spec::Case& c, const protocol::Evaluation& evaluation) override {
    const std::string label = path_ + " cannot be written";
    if (!file_) {
      file_.emplace(H5Fcreate(path_.c_str(), H5F_ACC_TRUNC, in_order(H5P_FILE_CREATE), hdf5::file_access()),
                    label);
    }
    std::string name = sweep::full_id(c);
    std::ranges::replace(name, '/', '_');
    const auto taken = [&] { return H5Lexists(*file_, name.c_str(), H5P_DEFAULT) > 0; };
    // An id is a position, which another case may have had before the config was edited.
    if (taken() && key_of(*file_, name) != c.key) name += '|' + c.key;
    if (taken()) hdf5::require(H5Ldelete(*file_, name.c_str(), H5P_DEFAULT), label);
    const hdf5::Handle group(
        H5Gcreate2(*file_, name.c_str(), H5P_DEFAULT, in_order(H5P_GROUP_CREATE), H5P_DEFAULT), label);
    set_text(group, "key", c.key);
    set_text(group, "arguments", spec::describe(c.config));
    for (const auto& tensor : evaluation.tensors) {
      const hdf5::Handle dataset = write_dataset(group, tensor, label);
      set_text(dataset, "dtype", tensor.dtype);
      set_attribute(dataset, "order", H5T_NATIVE_INT64, &order_);
      ++order_;
    }
    if (H5Aexists(*file_, "next_order") > 0) H5Adelete(*file_, "next_order");
    set_attribute(*file_, "next_order", H5T_NATIVE_INT64, &order_);
    hdf5::require(H5Fflush(*file_, H5F_SCOPE_LOCAL), label);
  }

 private:
  std::string path_;
  std::optional<hdf5::Handle> file_;
  std::int64_t order_ = 0;
};

}  // namespace

std::unique_ptr<Dump> open_dump(const std::filesystem::path& path, bool keep) {
  return std::make_unique<Hdf5Dump>(path, keep);
}

}  // namespace opbench::numerics
