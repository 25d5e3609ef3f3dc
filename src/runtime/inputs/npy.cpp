#include "runtime/inputs/npy.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <fstream>
#include <map>

#include "runtime/inputs/memory.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::inputs {
namespace {

/// The text from a key's value to the end of the header, which is a Python dictionary. Empty with no such
/// key.
std::string_view value_of(std::string_view header, const std::string& key) {
  const auto name = std::min(header.find('\'' + key + '\''), header.find('"' + key + '"'));
  const auto colon = header.find(':', name);
  return colon == std::string_view::npos ? "" : text::trim(header.substr(colon + 1));
}

}  // namespace

NpyFile::NpyFile(std::filesystem::path path) : path_(std::move(path)) {
  std::ifstream in(path_, std::ios::binary);
  if (!in || !std::filesystem::is_regular_file(path_)) refuse("there is no such file, or it cannot be read");
  std::string magic(8, '\0');
  if (!in.read(magic.data(), 8) || !magic.starts_with("\x93NUMPY")) {
    refuse("it is not a .npy file. Write one with numpy.save");
  }
  std::uint32_t length = 0;
  for (int byte = 0; byte < (magic[6] == 1 ? 2 : 4); ++byte) length |= (in.get() & 0xffU) << (8 * byte);
  const auto file_size = std::filesystem::file_size(path_);
  if (!in || length > file_size) refuse("it is cut short");
  std::string header(length, '\0');
  if (!in.read(header.data(), length)) refuse("it is cut short");
  parse_header(header);

  data_start_ = in.tellg();
  auto bytes = static_cast<double>(c10::elementSize(dtype_));
  for (const auto size : shape_) bytes *= static_cast<double>(size);
  if (bytes > static_cast<double>(file_size - data_start_)) refuse("it is cut short");
}

void NpyFile::parse_header(const std::string& header) {
  using enum c10::ScalarType;
  static const std::map<std::string, c10::ScalarType> dtypes = {
      {"b1", Bool},  {"i1", Char},   {"i2", Short},        {"i4", Int},           {"i8", Long},
      {"u1", Byte},  {"u2", UInt16}, {"u4", UInt32},       {"u8", UInt64},        {"f2", Half},
      {"f4", Float}, {"f8", Double}, {"c8", ComplexFloat}, {"c16", ComplexDouble}};
  const auto order = value_of(header, "fortran_order"), sizes = value_of(header, "shape");
  auto type = value_of(header, "descr");
  column_major_ = order.starts_with("True");
  if (type.empty() || !(column_major_ || order.starts_with("False")) || !sizes.starts_with('(') ||
      sizes.find(')') == std::string_view::npos)
    refuse("its header is damaged");

  // Such as '<f4', whose mark of the byte order is optional. A list in its place gives the fields of a
  // record.
  type = type.substr(1, type.find(type[0], 1) - 1);
  swapped_ = type.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  if (type.find_first_of("<>=|") == 0) type.remove_prefix(1);
  const auto dtype = dtypes.find(std::string(type));
  if (dtype == dtypes.end()) refuse("it does not hold plain numbers");
  dtype_ = dtype->second;
  for (const auto& item : text::split(sizes.substr(1, sizes.find(')') - 1), ',')) {
    const auto digits = text::trim(item);
    if (digits.empty()) continue;
    std::int64_t size = -1;
    std::from_chars(digits.begin(), digits.end(), size);
    if (size < 0) refuse("its header is damaged");
    shape_.push_back(size);
  }
}

at::Tensor NpyFile::read() const {
  require_memory(static_cast<double>(std::filesystem::file_size(path_)), path_.string());
  auto sizes = shape_;
  if (column_major_) std::reverse(sizes.begin(), sizes.end());
  auto tensor = at::empty(sizes, dtype_);
  auto* bytes = static_cast<char*>(tensor.data_ptr());
  std::ifstream in(path_, std::ios::binary);
  if (!in.seekg(data_start_).read(bytes, static_cast<std::streamsize>(tensor.nbytes()))) {
    refuse("it is cut short");
  }
  if (swapped_) {
    const auto width = c10::elementSize(c10::toRealValueType(dtype_));
    for (std::size_t at = 0; at < tensor.nbytes(); at += width) std::reverse(bytes + at, bytes + at + width);
  }
  if (!column_major_) return tensor;
  std::vector<std::int64_t> reversed;
  for (auto dim = tensor.dim(); dim-- > 0;) reversed.push_back(dim);
  return tensor.permute(reversed).contiguous();
}

void NpyFile::refuse(const std::string& why) const { throw InputError(path_.string() + ": " + why + "."); }

}  // namespace opbench::inputs
