#include "numerics/dumps/dump.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>

#include "numerics/dumps/blocks.h"
#include "numerics/dumps/hdf5.h"
#include "numerics/errors/evaluation.h"
#include "os/process.h"

namespace opbench::numerics {
namespace {

void set_attribute(hid_t object, const char* name, hid_t type, const void* value) {
  const hdf5::Handle space(H5Screate(H5S_SCALAR));
  const hdf5::Handle attribute(H5Aexists(object, name) > 0
                                   ? H5Aopen(object, name, H5P_DEFAULT)
                                   : H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT),
                               name);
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
std::string text_of(hid_t file, const std::string& group, const char* name) {
  if (H5Aexists_by_name(file, group.c_str(), name, H5P_DEFAULT) <= 0) return {};
  const hdf5::Handle attribute(H5Aopen_by_name(file, group.c_str(), name, H5P_DEFAULT, H5P_DEFAULT), group);
  const hdf5::Handle type(H5Aget_type(attribute)), space(H5Aget_space(attribute));
  char* characters = nullptr;
  if (H5Tis_variable_str(type) <= 0 || H5Sget_simple_extent_npoints(space) != 1) return {};
  hdf5::require(H5Aread(attribute, type, static_cast<void*>(&characters)), group);
  const std::unique_ptr<char, herr_t (*)(void*)> owned(characters, H5free_memory);
  return characters ? characters : "";
}

std::vector<std::string> member_names(hid_t group, const std::string& label) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info2_t*, void* all) {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return herr_t{0};
  };
  hdf5::require(H5Literate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names), label);
  return names;
}

/// Properties that make h5py list a group's members as they were written.
hdf5::Handle in_order(hid_t kind) {
  hdf5::Handle properties(H5Pcreate(kind));
  H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
  return properties;
}

/// `count` elements as float32 or complex64, which hold each value of a narrower float exactly.
std::vector<float> widened(const NumberFormat& dtype, const std::byte* bytes, std::size_t count) {
  std::vector<double> numbers(count * dtype.parts);
  dtype.decode(bytes, numbers);
  return {numbers.begin(), numbers.end()};
}

hdf5::Handle write_dataset(hid_t group, const protocol::TensorFile& tensor, const std::string& label) {
  const std::size_t elements = element_count(tensor);
  const NumberFormat* dtype = find_format(tensor.dtype);
  // A dtype that is not read as numbers keeps its bits.
  const std::size_t width = elements > 0 ? std::filesystem::file_size(tensor.file) / elements : 1;
  if (dtype == nullptr) dtype = find_format("uint" + std::to_string(8 * width));
  if (dtype == nullptr) throw InputError(label + ": " + tensor.dtype + " cannot be stored");
  const bool widen = !hdf5::type_of(*dtype);
  const hdf5::Handle type =
      *hdf5::type_of(widen ? *find_format(dtype->parts == 2 ? "complex64" : "float32") : *dtype);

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

/// More than a case adds to the file.
std::int64_t room_for(const protocol::Evaluation& evaluation, const std::string& texts) {
  constexpr std::size_t for_indexes = 20 << 10, for_each_dataset = 2 << 10;
  std::size_t bytes = for_indexes + 2 * texts.size();
  for (const auto& tensor : evaluation.tensors) {
    const NumberFormat* dtype = find_format(tensor.dtype);
    const std::size_t widening =
        dtype != nullptr && !hdf5::type_of(*dtype) ? sizeof(float) / dtype->width : 1;
    bytes += for_each_dataset + widening * std::filesystem::file_size(tensor.file);
  }
  return static_cast<std::int64_t>(bytes);
}

class Hdf5Dump : public Dump {
 public:
  Hdf5Dump(const std::filesystem::path& path, os::Existing existing)
      : output_(path, existing), label_(path.string() + " cannot be written") {
    if (!output_.is_regular()) throw InputError("--dump " + path.string() + ": is not a file");
    // The output's own lock would keep HDF5 out. Its exit handler crashes on a file that could not be
    // flushed.
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    H5dont_atexit();
    if (output_.size() == 0) return;
    file_.emplace(
        H5Fopen(path.c_str(), H5F_ACC_RDWR, hdf5::file_access()),
        path.string() +
            ": cannot be added to. If it is a damaged dump, remove it, and --resume writes it again");
    if (H5Aexists(*file_, "next_order") > 0) {
      const hdf5::Handle attribute(H5Aopen(*file_, "next_order", H5P_DEFAULT), label_);
      if (H5Aget_storage_size(attribute) == sizeof order_) H5Aread(attribute, H5T_NATIVE_INT64, &order_);
    }
    for (const std::string& name : member_names(*file_, label_))
      results_by_key_[text_of(*file_, name, "key")] = text_of(*file_, name, "results");
  }

  bool holds(const std::string& key) const override { return results_by_key_.contains(key); }
  std::string results_of(const std::string& key) const override { return results_by_key_.at(key); }

  void add(const spec::Case& c, const protocol::Evaluation& evaluation, const std::string& results) override {
    errno = 0;
    try {
      write_case(c, evaluation, results);
    } catch (const InputError&) {
      // Some file systems cannot set room aside, and tell HDF5 that they are full.
      if (errno == ENOSPC || errno == EDQUOT || errno == EIO) throw os::WriteError(output_.path(), errno);
      throw;
    }
  }

 private:
  void write_case(const spec::Case& c, const protocol::Evaluation& evaluation, const std::string& results) {
    const std::string arguments = spec::describe(c.config);
    if (!file_) {
      output_.resize(room_for({}, ""));
      file_.emplace(H5Fcreate(output_.current_path().c_str(), H5F_ACC_TRUNC, in_order(H5P_FILE_CREATE),
                              hdf5::file_access()),
                    label_);
      flush();
    }
    output_.resize(output_.size() + room_for(evaluation, arguments + results));
    const hdf5::Handle group(H5Gcreate_anon(*file_, in_order(H5P_GROUP_CREATE), H5P_DEFAULT), label_);
    set_text(group, "key", c.key);
    set_text(group, "arguments", arguments);
    set_text(group, "results", results);
    for (const auto& tensor : evaluation.tensors) {
      const hdf5::Handle dataset = write_dataset(group, tensor, label_);
      set_text(dataset, "dtype", tensor.dtype);
      set_attribute(dataset, "order", H5T_NATIVE_INT64, &order_);
      ++order_;
    }
    set_attribute(*file_, "next_order", H5T_NATIVE_INT64, &order_);
    name_group(group, c);
    os::run_in_copy([&] { H5Fflush(*file_, H5F_SCOPE_LOCAL); });
    // The same bytes again, so that this process knows them to be written.
    flush();
    output_.commit();
  }

  void name_group(hid_t group, const spec::Case& c) {
    std::string name = results::full_id(c);
    std::ranges::replace(name, '/', '_');
    const auto taken = [&] { return H5Lexists(*file_, name.c_str(), H5P_DEFAULT) > 0; };
    // An id is a position, which another case may have had before the config was edited.
    if (taken() && text_of(*file_, name, "key") != c.key) name += '|' + c.key;
    if (taken()) hdf5::require(H5Ldelete(*file_, name.c_str(), H5P_DEFAULT), label_);
    hdf5::require(H5Olink(group, *file_, name.c_str(), H5P_DEFAULT, H5P_DEFAULT), label_);
  }

  /// Also gives back the room that was not needed.
  void flush() {
    hsize_t size = 0;
    if (H5Fflush(*file_, H5F_SCOPE_LOCAL) < 0 || H5Fget_filesize(*file_, &size) < 0)
      throw os::WriteError(output_.path(), errno);
    output_.resize(static_cast<std::int64_t>(size));
  }

  os::Output output_;
  std::string label_;
  std::optional<hdf5::Handle> file_;
  std::map<std::string, std::string> results_by_key_;
  std::int64_t order_ = 0;
};

}  // namespace

std::unique_ptr<Dump> open_dump(const std::filesystem::path& path, os::Existing existing) {
  return std::make_unique<Hdf5Dump>(path, existing);
}

}  // namespace opbench::numerics
