#include "runtime/inputs/values.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/quantize_per_tensor.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/view_as_real.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <numbers>
#include <numeric>
#include <span>

#include "runtime/inputs/dtype.h"
#include "runtime/inputs/npy.h"
#include "runtime/inputs/shared_values.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::inputs {
namespace {

namespace fill = spec::fill;
using spec::to_real;

std::int64_t integer_of(const spec::Number& number) {
  return std::visit([](auto value) { return static_cast<std::int64_t>(value); }, number);
}

bool holds_integers(c10::ScalarType dtype) { return c10::isIntegralType(dtype, /*includeBool=*/true); }

/// Bits of precision, the implicit one included.
int precision_of(c10::ScalarType dtype) {
  using enum c10::ScalarType;
  switch (c10::toRealValueType(dtype)) {
    case Double:
      return 53;
    case Float:
      return 24;
    case Half:
      return 11;
    case BFloat16:
      return 8;
    case Float8_e4m3fn:
    case Float8_e4m3fnuz:
      return 4;
    case Float8_e8m0fnu:
      return 1;
    default:
      return 3;
  }
}

/// Has `fill_chunk(values, start)` fill each part of `tensor`, in a buffer small enough to stay in the cache.
template <typename Value, typename FillChunk>
void generate_chunks(const at::Tensor& tensor, FillChunk fill_chunk) {
  constexpr std::int64_t chunk = 16384;
  const auto flat = tensor.view(-1);
  const auto total = flat.numel();
  std::vector<Value> buffer(std::min(chunk, total));
  for (std::int64_t start = 0; start < total; start += chunk) {
    const auto count = std::min(chunk, total - start);
    fill_chunk(std::span(buffer).first(count), start);
    flat.narrow(0, start, count)
        .copy_(at::from_blob(buffer.data(), {count}, c10::CppTypeToScalarType<Value>::value));
  }
}

/// Writes `element(i)` to each place of `tensor`.
template <typename Element>
void generate(const at::Tensor& tensor, Element element) {
  using Value = decltype(element(0));
  generate_chunks<Value>(tensor, [&](std::span<Value> chunk, std::int64_t start) {
    Value* const values = chunk.data();
    for (std::int64_t i = 0, count = std::ssize(chunk); i < count; ++i) values[i] = element(start + i);
  });
}

/// Values that round to the same float32 as those of Random::normal, several times as fast. libtorch's vector
/// functions differ from the C library's in their last bits, and from one build to another. That changes the
/// rounding of about one value in a million, and those are computed again the slow way.
void draw_normal_floats(std::span<double> chunk, const fill::Normal& fill, Random& random) {
  // A few hundred times the error of either.
  constexpr double doubt = 0x1p-44;
  const Random at_start = random;
  const auto count = std::ssize(chunk);
  const at::Tensor radii = at::from_blob(chunk.data(), {count}, c10::kDouble);
  const at::Tensor angles = at::empty({count}, c10::kDouble);
  double *const values = chunk.data(), *const cosines = angles.data_ptr<double>();
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = 1 - random.unit();
    cosines[i] = 2 * std::numbers::pi * random.unit();
  }
  radii.log_().mul_(-2).sqrt_();
  angles.cos_();
  const double mean = fill.mean, deviation = fill.std;
  for (std::int64_t i = 0; i < count; ++i) {
    const double spread = deviation * (values[i] * cosines[i]);
    const double value = mean + spread, margin = doubt * (std::abs(mean) + std::abs(spread));
    const bool sure = static_cast<float>(value - margin) == static_cast<float>(value + margin);
    values[i] = sure ? value : mean + deviation * at_start.skipped(2 * i).normal();
  }
}

/// Fills `tensor`, with one overload for each kind of fill.
struct Filler {
  const at::Tensor& tensor;
  Random& random;
  const std::string& directory;

  bool integers() const { return holds_integers(tensor.scalar_type()); }
  /// A random complex number gets two random parts.
  at::Tensor parts() const { return tensor.is_complex() ? at::view_as_real(tensor) : tensor; }

  /// For the two fills that large inputs have.
  void generate_shared(const char* kind, double first, double second,
                       const std::function<void()>& make) const {
    generate_once(text::concat(kind, ' ', tensor.scalar_type(), ' ', std::hexfloat, first, ' ', second),
                  {static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()}, random, make);
  }

  void operator()(const fill::Default& /*fill*/) const {
    std::visit(*this, default_fill(tensor.scalar_type(), tensor.dim() == 0));
  }

  void operator()(const fill::Uniform& fill) const {
    if (integers()) {
      const auto low = integer_of(fill.low), high = integer_of(fill.high);
      return generate(tensor, [&](std::int64_t) { return random.between(low, high); });
    }
    const double low = to_real(fill.low), high = to_real(fill.high);
    // Anything above this could round up to `high`.
    const double top = std::max(low, high - std::ldexp(std::abs(high), -precision_of(tensor.scalar_type())));
    generate_shared("uniform", low, high, [&] {
      generate(parts(), [&](std::int64_t) {
        const double value = low + (high - low) * random.unit();
        return value < top ? value : top;
      });
    });
  }

  void operator()(const fill::Normal& fill) const {
    generate_shared("normal", fill.mean, fill.std, [&] {
      if (parts().scalar_type() != c10::kDouble) {
        return generate_chunks<double>(
            parts(), [&](std::span<double> chunk, std::int64_t) { draw_normal_floats(chunk, fill, random); });
      }
      generate(parts(), [&](std::int64_t) { return fill.mean + fill.std * random.normal(); });
    });
  }

  void operator()(const fill::Constant& fill) const { (*this)(fill::Range{fill.value, false}); }

  void operator()(const fill::Range& fill) const {
    if (integers()) {
      const auto start = static_cast<std::uint64_t>(integer_of(fill.start));
      const auto step = static_cast<std::uint64_t>(integer_of(fill.step));
      return generate(tensor, [&](std::int64_t i) { return static_cast<std::int64_t>(start + step * i); });
    }
    const double start = to_real(fill.start), step = to_real(fill.step);
    generate(tensor, [&](std::int64_t i) { return start + step * static_cast<double>(i); });
  }

  void operator()(const fill::Zipf& fill) const {
    generate(tensor, [&](std::int64_t) { return random.zipf(fill.count.value(), fill.exponent); });
  }

  void operator()(const fill::Offsets& fill) const {
    const auto offsets = random.sorted(std::max<std::int64_t>(tensor.numel() - 1, 0), fill.end.value());
    generate(tensor, [&](std::int64_t i) { return i == 0 ? std::int64_t{0} : offsets[i - 1]; });
  }

  void operator()(const fill::Permutation& /*fill*/) const {
    std::vector<std::int64_t> row(tensor.dim() == 0 ? 1 : tensor.size(-1));
    std::iota(row.begin(), row.end(), 0);
    generate(tensor, [&](std::int64_t i) {
      // Fisher and Yates's shuffle, a step for each element.
      const std::int64_t place = i % std::ssize(row);
      std::swap(row[place], row[random.between(place, std::ssize(row) - 1)]);
      return row[place];
    });
  }

  void operator()(const fill::Mask& fill) const {
    generate(tensor, [&](std::int64_t) { return static_cast<std::uint8_t>(random.unit() < fill.density); });
  }

  void operator()(const fill::LogUniform& fill) const {
    const double span = std::log(fill.high / fill.low);
    generate(parts(), [&](std::int64_t) {
      const double magnitude = fill.low * std::exp(span * random.unit());
      return random.next() % 2 == 0 && fill.either_sign ? -magnitude : magnitude;
    });
  }

  void operator()(const fill::Values& fill) const {
    if (integers()) return generate(tensor, [&](std::int64_t i) { return integer_of(fill.values.at(i)); });
    generate(tensor, [&](std::int64_t i) { return to_real(fill.values.at(i)); });
  }

  void operator()(const fill::File& fill) const {
    const auto values = NpyFile(std::filesystem::path(directory) / fill.path).read().view(tensor.sizes());
    tensor.copy_(values);
    if (holds_integers(tensor.scalar_type()) && !tensor.to(c10::kDouble).equal(values.to(c10::kDouble)))
      throw InputError(
          text::concat(fill.path, " has values that ", name_of(tensor.scalar_type()), " cannot hold."));
  }
};

void check_holds(c10::ScalarType dtype, double number) {
  const auto refuse = [&] {
    throw InputError(text::concat(name_of(dtype), " cannot hold the value ", number, "."));
  };
  // Every floating dtype reaches 128.
  if (c10::isFloatingType(dtype) && std::isfinite(number) && std::abs(number) > 128 &&
      !std::isfinite(at::scalar_tensor(number, c10::kDouble).to(dtype).to(c10::kDouble).item<double>()))
    refuse();
  if (!holds_integers(dtype)) return;
  const bool is_signed = c10::isSignedType(dtype);
  const int bits =
      dtype == c10::kBool ? 1 : 8 * static_cast<int>(c10::elementSize(dtype)) - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1, std::min(bits, 63));
  if (number != std::floor(number) || number < (is_signed ? -limit : 0) || number > limit - 1) refuse();
}

}  // namespace

at::Tensor make_values(c10::IntArrayRef shape, c10::ScalarType dtype, const spec::Fill& fill, Random& random,
                       const std::string& directory) {
  if (c10::isQIntType(dtype)) {
    constexpr double scale = 1.0 / 128;
    return at::quantize_per_tensor(make_values(shape, c10::kFloat, fill, random, directory), scale, 0, dtype);
  }
  auto tensor = at::empty(shape, dtype);
  if (is_opaque(dtype)) {
    auto* bytes = static_cast<std::uint8_t*>(tensor.data_ptr());
    std::generate_n(bytes, tensor.nbytes(), [&] { return static_cast<std::uint8_t>(random.next()); });
  } else {
    std::visit(Filler{tensor, random, directory}, fill);
  }
  return tensor;
}

spec::Fill default_fill(c10::ScalarType dtype, bool scalar) {
  if (dtype == c10::kBool) return fill::Uniform{false, true};
  if (holds_integers(dtype)) return fill::Uniform{c10::isSignedType(dtype) ? -10.0 : 0.0, 9.0};
  return scalar ? fill::Uniform{-10.0, 10.0} : fill::Uniform{0.0, 1.0};
}

at::Tensor stored_values(const at::Tensor& tensor) {
  return tensor.is_sparse() ? tensor._values() : tensor.is_sparse_csr() ? tensor.values() : tensor;
}

void check_fill(const spec::Tensor& tensor, const std::string& directory) {
  const auto dtype = dtype_named(tensor.dtype);
  if (std::holds_alternative<fill::Default>(tensor.fill)) return;
  if (is_opaque(dtype))
    throw InputError("a " + tensor.dtype + " tensor takes no fill: it gets random bytes.");
  double count = 1;
  for (const auto size : tensor.shape) count *= static_cast<double>(size);

  // A config's own integers were checked as it was read.
  const auto check_real = [&](const spec::Number& number) {
    if (!holds_integers(dtype)) check_holds(dtype, to_real(number));
  };
  if (const auto* constant = std::get_if<fill::Constant>(&tensor.fill)) {
    check_real(constant->value);
  } else if (const auto* uniform = std::get_if<fill::Uniform>(&tensor.fill)) {
    check_real(uniform->low);
    check_real(uniform->high);
  } else if (const auto* range = std::get_if<fill::Range>(&tensor.fill)) {
    if (count > 1) check_holds(dtype, to_real(range->start) + to_real(range->step) * (count - 1));
  } else if (const auto* zipf = std::get_if<fill::Zipf>(&tensor.fill)) {
    if (!zipf->count)
      throw InputError("this argument has no known range of indices: give the Zipf fill a count.");
    check_holds(dtype, static_cast<double>(*zipf->count - 1));
  } else if (const auto* offsets = std::get_if<fill::Offsets>(&tensor.fill)) {
    if (!offsets->end)
      throw InputError("this argument has no known count of indices: give the offsets an end.");
    check_holds(dtype, static_cast<double>(*offsets->end));
  } else if (std::holds_alternative<fill::Permutation>(tensor.fill)) {
    const double last =
        tensor.shape.empty() ? 0 : std::max(static_cast<double>(tensor.shape.back()) - 1, 0.0);
    check_holds(dtype, last);
    if (!holds_integers(dtype) && last > std::ldexp(1, precision_of(dtype)))
      throw InputError(text::concat(tensor.dtype, " cannot hold every whole number up to ", last, "."));
  } else if (const auto* file = std::get_if<fill::File>(&tensor.fill)) {
    const NpyFile npy(std::filesystem::path(directory) / file->path);
    if (npy.shape() != tensor.shape) {
      throw InputError(text::concat(file->path, " holds an array of shape ", c10::IntArrayRef(npy.shape()),
                                    ", but the config says ", c10::IntArrayRef(tensor.shape), "."));
    }
  }
}

}  // namespace opbench::inputs
