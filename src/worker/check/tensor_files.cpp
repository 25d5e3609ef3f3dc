#include "worker/check/tensor_files.h"

#include <ATen/ops/arange.h>
#include <fcntl.h>

#include <numeric>
#include <string_view>

#include "os/descriptor.h"
#include "runtime/inputs/dtype.h"
#include "text/strings.h"

namespace opbench::check {
namespace {

/// A kernel that skips 0.1% of its work is seen 49 times in 50, and a timed call is kept in 16 KB a tensor.
constexpr std::int64_t excerpt_elements = 4096;

/// The step that takes at most `wanted` of `count` places. It shares no factor with `count`, so that it does
/// not keep to some columns.
std::int64_t step_through(std::int64_t count, std::int64_t wanted) {
  std::int64_t step = (count + wanted - 1) / wanted;
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

at::Tensor excerpt_of(at::Tensor values, std::uint64_t choice) {
  if (values.numel() <= excerpt_elements) return values;
  const auto first = [&](std::int64_t step) { return static_cast<std::int64_t>(choice % step); };
  // Rows go first, so that a table's sparse gradient is never made dense as a whole.
  if (const auto rows = values.size(0); values.dim() > 1 && rows > excerpt_elements) {
    const auto step = step_through(rows, excerpt_elements);
    const auto places = values.options().layout(c10::kStrided).dtype(c10::kLong);
    values = values.is_sparse() ? values.index_select(0, at::arange(first(step), rows, step, places))
                                : values.to_dense().slice(0, first(step), rows, step);
  }
  const auto step = step_through(values.numel(), excerpt_elements);
  return values.to_dense().reshape(-1).slice(0, first(step), values.numel(), step);
}

/// Dense, contiguous and on the CPU.
at::Tensor host_values(const at::Tensor& tensor, Excerpt excerpt) {
  at::Tensor values = tensor.detach();
  if (values.is_nested()) values = values.to_padded_tensor(0);
  if (values.is_quantized()) values = values.dequantize();
  if (excerpt && !inputs::is_opaque(values.scalar_type())) values = excerpt_of(values, *excerpt);
  values = values.cpu().to_dense().resolve_conj().resolve_neg().contiguous();
  // Autograd may stand for zeros with a tensor that has no memory.
  return values._is_zerotensor() ? values.new_zeros(values.sizes()) : values;
}

std::string_view bytes_in(const at::Tensor& values) {
  return {static_cast<const char*>(values.const_data_ptr()), values.nbytes()};
}

}  // namespace

protocol::TensorFile store(const at::Tensor& tensor, const std::string& name,
                           const std::filesystem::path& folder, Excerpt excerpt) {
  const at::Tensor values = host_values(tensor, excerpt);
  const std::string path = folder / name;
  const os::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || !file.write_all(bytes_in(values)))
    os::throw_errno(path + " cannot be written; " + protocol::no_room);
  return {.name = name,
          .file = path,
          .dtype = inputs::name_of(values.scalar_type()),
          .shape = values.sizes().vec()};
}

std::uint64_t digest(const at::Tensor& tensor, Excerpt excerpt) {
  at::Tensor held = tensor.detach();
  if (held.is_meta()) return 0;
  // Only what it holds is read: a sparse or expanded tensor can stand for far more.
  if (held.is_sparse()) held = held._values();
  if (held.is_sparse_csr() || held.is_nested()) held = held.values();
  const std::string shape = text::join(held.sizes(), ",");
  for (std::int64_t dim = 0; held.layout() == c10::kStrided && dim < held.dim(); ++dim) {
    if (held.stride(dim) == 0 && held.size(dim) > 1) held = held.narrow(dim, 0, 1);
  }
  const std::hash<std::string_view> hash;
  return hash(shape) ^ hash(bytes_in(host_values(held, excerpt)));
}

}  // namespace opbench::check
