#include "runtime/inputs/value_source.h"

#include <ATen/TensorIterator.h>
#include <ATen/ops/cat.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/device/cache_lines.h"
#include "runtime/device/vector_units.h"
#include "runtime/inputs/values.h"

namespace opbench::inputs {
namespace {

constexpr std::int64_t most_redrawn = 1 << 20;
/// Less than any first-level cache.
constexpr std::int64_t copied_at_once = 16 << 10;

/// How much longer than a tensor its pool is: a power of two.
std::uint64_t spare_for(std::uint64_t elements) {
  // More windows than a case has calls, and yet quick to make for a sweep of tiny cases.
  constexpr std::uint64_t least = 1 << 14;
  // More values than a branch predictor remembers, as soon as a call has enough branches for that to matter.
  constexpr std::uint64_t unlearnable = 1 << 16, many_branches = 128;
  // A large tensor's sums should differ from draw to draw too.
  constexpr std::uint64_t elements_for_a_spare = 8;
  return std::max(elements < many_branches ? least : unlearnable,
                  std::bit_floor(elements / elements_for_a_spare));
}

template <typename... Kinds>
bool is_any_of(const spec::Fill& fill) {
  return (std::holds_alternative<Kinds>(fill) || ...);
}

/// Unless a flush follows, this evicts the pool as it is read. It would otherwise push the call's own data
/// out of a cache that is meant to be warm, which made a sum of two 340 KB tensors a third slower.
void copy_bytes(char* to, const char* from, std::int64_t bytes, bool flush_follows) {
  for (std::int64_t done = 0; done < bytes; done += copied_at_once) {
    const std::int64_t count = std::min(copied_at_once, bytes - done);
    std::memcpy(to + done, from + done, count);
    if (flush_follows)
      device::keep_vector_units_on(count);
    else
      device::evict_lines(from + done, count);
  }
}

void copy_window(const at::Tensor& pool, std::int64_t start, const at::Tensor& part, bool flush_follows) {
  const std::int64_t size = part.element_size();
  const bool dense = part.is_cpu() && part.is_contiguous();
  if (dense && part.numel() * size <= copied_at_once) {
    // An operator here would take the place of a short call's code in the caches.
    std::memcpy(part.mutable_data_ptr(), static_cast<const char*>(pool.const_data_ptr()) + start * size,
                part.numel() * size);
    return;
  }
  const at::Tensor window = pool.narrow(0, start, part.numel()).view(part.sizes());
  if (!dense) return void(part.copy_(window));
  // The threads share it as they share an operator's work, so each finds its part in its own cache.
  at::TensorIteratorConfig().add_output(part).add_const_input(window).build().for_each(
      [=](char** data, const std::int64_t*, std::int64_t count) {
        copy_bytes(data[0], data[1], count * size, flush_follows);
      });
}

}  // namespace

at::Tensor redrawn_part(const at::Tensor& tensor) {
  at::Tensor part = tensor;
  for (std::int64_t dim = 0; part.numel() > most_redrawn; ++dim)
    part = part.narrow(dim, 0, std::max<std::int64_t>(most_redrawn / (part.numel() / part.size(dim)), 1));
  return part;
}

ValueSource::ValueSource(at::Tensor first, c10::ScalarType dtype, spec::Fill fill, spec::Redraw redraw,
                         Random random)
    : first_(std::move(first)), dtype_(dtype), fill_(std::move(fill)), redraw_(redraw), seed_(random.next()) {
  if (is_any_of<spec::fill::Offsets>(fill_)) redraw_ = spec::Redraw::inner_offsets;
}

bool ValueSource::varies(const spec::Fill& fill, spec::Redraw redraw) {
  namespace fills = spec::fill;
  if (redraw != spec::Redraw::by_fill) return redraw != spec::Redraw::never;
  return !is_any_of<fills::Constant, fills::Range, fills::Values, fills::File>(fill);
}

bool ValueSource::has_windows() const {
  return redraw_ == spec::Redraw::by_fill && !is_any_of<spec::fill::Permutation>(fill_);
}

void ValueSource::prepare(const at::Tensor& part) {
  if (pool_.defined() || !has_windows()) return;
  Random random(seed_);
  spare_ = spare_for(part.numel());
  // From the middle half, so that successive windows lie far apart.
  step_ = (spare_ / 4 + random.next() % (spare_ / 2)) | 1;
  const at::Tensor spare = make_values({static_cast<std::int64_t>(spare_)}, dtype_, fill_, random, {});
  pool_ = at::cat({first_.view(-1), spare.to(first_.scalar_type())}).to(part.device());
  first_.reset();
}

void ValueSource::write(std::uint64_t draw, const at::Tensor& part, bool flush_follows) {
  prepare(part);
  if (has_windows()) {
    copy_window(pool_, static_cast<std::int64_t>(draw * step_ % spare_), part, flush_follows);
  } else if (draw == 0) {
    part.copy_(first_);
  } else {
    part.copy_(redraw_ == spec::Redraw::inner_offsets ? with_new_offsets(draw) : reordered(draw));
  }
  // A kernel may rightly keep what it derived from a tensor for as long as the version stays.
  part.unsafeGetTensorImpl()->bump_version();
}

/// A permutation is shuffled within each row, and anything else as a whole.
at::Tensor ValueSource::reordered(std::uint64_t draw) const {
  const std::int64_t count = first_.numel(), size = first_.element_size();
  const std::int64_t row = redraw_ == spec::Redraw::shuffled || first_.dim() == 0 ? count : first_.size(-1);
  at::Tensor values = first_.clone();
  auto* const bytes = static_cast<char*>(values.mutable_data_ptr());
  Random random(seed_, draw);
  for (std::int64_t start = 0; start < count; start += row) {
    for (std::int64_t i = start; i + 1 < start + row; ++i) {
      const std::int64_t other = random.between(i, start + row - 1);
      if (other != i) std::swap_ranges(bytes + i * size, bytes + (i + 1) * size, bytes + other * size);
    }
  }
  return values;
}

at::Tensor ValueSource::with_new_offsets(std::uint64_t draw) const {
  const at::Tensor first = first_.view(-1), last = first.slice(0, -1);
  const spec::fill::Offsets up_to_last{last.item<std::int64_t>()};
  Random random(seed_, draw);
  const at::Tensor others = make_values({first.numel() - 1}, dtype_, up_to_last, random, {});
  return at::cat({others.to(first.scalar_type()), last}).view(first_.sizes());
}

}  // namespace opbench::inputs
