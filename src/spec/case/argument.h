#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace opbench::spec {

enum class MemoryFormat { contiguous, channels_last, channels_last_3d };
enum class Layout { strided, sparse_coo, sparse_csr };

/// A bool, an integer with all its 64 bits, or a real number.
using Number = std::variant<bool, std::int64_t, double>;

inline double to_real(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

/// How a tensor gets its values.
namespace fill {
/// PARAM's ranges, or valid values where the operator needs indices, offsets or targets.
struct Default {};
/// [low, high) for floating dtypes, [low, high] for integers.
struct Uniform {
  Number low, high;
};
struct Normal {
  double mean = 0, std = 1;
};
struct Constant {
  Number value;
};
/// start, start + step, ... in row-major order.
struct Range {
  Number start = std::int64_t{0}, step = std::int64_t{1};
};
/// Integers in [0, count), value k with weight (k + 1)^-exponent. With no count, the operator's valid range.
struct Zipf {
  double exponent = 1;
  std::optional<std::int64_t> count;
};
/// Sorted random integers in [0, end] that begin with 0. With no end, the operator's index count.
struct Offsets {
  std::optional<std::int64_t> end;
};
/// Each row along the last dimension holds 0 to its length - 1, in a random order.
struct Permutation {};
/// Each element is 1 with this probability, and else 0.
struct Mask {
  double density = 0.5;
};
/// Magnitudes in [low, high) whose logarithm is uniform. Only `--distribution` gives it.
struct LogUniform {
  double low = 1, high = 1;
  bool either_sign = false;
};
/// Every element, in row-major order.
struct Values {
  std::vector<Number> values;
};
/// A .npy file. A relative path starts at Case::directory.
struct File {
  std::string path;
};
}  // namespace fill

using Fill =
    std::variant<fill::Default, fill::Uniform, fill::Normal, fill::Constant, fill::Range, fill::Zipf,
                 fill::Offsets, fill::Permutation, fill::Mask, fill::LogUniform, fill::Values, fill::File>;

/// What a tensor holds in the calls after the first. No config says it: a module or an operator's rule does.
enum class Redraw {
  by_fill,        ///< New values if its fill is random.
  never,          ///< It is a weight.
  shuffled,       ///< Its first values, in another order.
  inner_offsets,  ///< Sorted random integers between its first and last values, which stay.
};

struct Tensor {
  std::string dtype;  ///< PyTorch's own name, as in torch.NAME: "float32", "int64", "float8_e4m3fn".
  std::vector<std::int64_t> shape;
  std::optional<std::vector<std::int64_t>> stride;
  std::int64_t storage_offset = 0;
  MemoryFormat memory_format = MemoryFormat::contiguous;
  Layout layout = Layout::strided;
  double density = 0.1;  ///< The share of a sparse tensor's elements that are stored.
  bool on_cpu = false;   ///< Stays on the CPU whatever the device.
  std::optional<bool> requires_grad;
  Fill fill;
  Redraw redraw = Redraw::by_fill;
  /// An operator's rule gave it a diagonal that outweighs the other elements, so that it is positive
  /// definite.
  bool heavy_diagonal = false;
  /// Which of the seed's random streams fills it. Absent: the next, in the order that tensors are made.
  std::optional<std::uint64_t> stream;
};

struct Device {
  std::string name;
};

/// A scalar with a `value_range`: one seeded value, both ends included.
struct RandomScalar {
  Number low, high;
  bool integral = false;
};

struct Argument;
struct List {
  std::vector<Argument> items;
};

/// Dtypes, layouts and memory formats are given as strings. The operator's schema says how to read one.
struct Argument {
  std::variant<std::monostate, bool, std::int64_t, double, std::complex<double>, std::string, Device,
               RandomScalar, Tensor, List>
      value;
  std::string name;  ///< Only a label.
  /// Its config's "type", if it had one. Python code has no schema to tell a dtype from a string by.
  std::string type;
};

struct Call {
  std::vector<Argument> args;
  std::vector<std::pair<std::string, Argument>> kwargs;
};

}  // namespace opbench::spec
