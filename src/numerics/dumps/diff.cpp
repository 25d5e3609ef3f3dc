#include "numerics/dumps/diff.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <unordered_set>

#include "numerics/dumps/dataset.h"
#include "text/error.h"
#include "text/plural.h"

namespace opbench::numerics {
namespace {

/// A file does not say how long its sums were.
constexpr double assumed_terms = 1 << 20;

Errors compare_datasets(const Dataset& a, const Dataset& b) {
  Extent chunk = a.chunk();
  std::ranges::transform(chunk, b.chunk(), chunk.begin(), std::ranges::max);
  ErrorSums sums(a.dtype(), b.dtype());
  std::vector<std::byte> from_a, from_b;
  for_each_block(a.shape(), chunk, [&](const Block& block) {
    a.read(block, from_a);
    b.read(block, from_b);
    sums.add(from_a.data(), from_b.data(), block.elements);
  });
  return sums.errors();
}

std::string type_text(const Dataset& dataset) {
  return fmt::format("{}[{}]", dataset.original_dtype().name, fmt::join(dataset.shape(), ","));
}

TensorDiff diff_datasets(const std::string& name, const Dataset& a, const Dataset& b,
                         const DiffOptions& options) {
  TensorDiff diff{.name = name, .type_a = type_text(a), .type_b = type_text(b)};
  if (a.shape() != b.shape() || a.dtype().parts != b.dtype().parts) {
    diff.status = DiffStatus::shape;
    diff.reason = diff.type_a + " against " + diff.type_b;
    return diff;
  }
  const Errors& errors = diff.errors.emplace(compare_datasets(a, b));
  const NumberFormat dtype = coarser(a.original_dtype(), b.original_dtype());
  diff.reason = violation(errors, tolerance_for(dtype, assumed_terms, options.tolerance)).value_or("");
  if (diff.reason.empty() && errors.actual.nan > 0 && !options.equal_nan) {
    diff.reason = fmt::format("{} NaN on both sides; --equal-nan accepts that",
                              text::counted(errors.actual.nan, "value is", "values are"));
  }
  if (!diff.reason.empty()) diff.status = DiffStatus::mismatch;
  return diff;
}

bool is_chosen(const std::string& name, const DiffOptions& options) {
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  return options.only.empty() || std::ranges::any_of(options.only, matches);
}

std::vector<std::string> chosen_names(const DatasetFile& file, const std::string& path,
                                      const DiffOptions& options, Diff& diff) {
  const auto chosen = [&](std::vector<std::string> names) {
    std::erase_if(names, [&](const std::string& name) { return !is_chosen(name, options); });
    return names;
  };
  if (const auto others = chosen(file.others()); !others.empty()) {
    diff.warnings.push_back(fmt::format("{}: {} left out, being no numeric dataset; the first is \"{}\"",
                                        path, others.size(), others.front()));
  }
  auto names = chosen(file.names());
  if (names.empty()) {
    throw InputError(fmt::format("nothing to compare: {} has no numeric dataset{}", path,
                                 options.only.empty() ? "" : " that matches --only"));
  }
  return names;
}

}  // namespace

Diff diff_files(const std::string& a, const std::string& b, const DiffOptions& options) {
  const DatasetFile file_a(a), file_b(b);
  Diff diff{.order_is_recorded = file_a.records_order()};
  const auto names_a = chosen_names(file_a, a, options, diff);
  const auto names_b = chosen_names(file_b, b, options, diff);
  for (const std::string& pattern : options.only) {
    const auto matches = [&](const std::string& name) { return is_chosen(name, {.only = {pattern}}); };
    if (std::ranges::none_of(names_a, matches) && std::ranges::none_of(names_b, matches))
      throw InputError(fmt::format("--only \"{}\" matches no numeric dataset", pattern));
  }
  std::unordered_set<std::string_view> unpaired(names_b.begin(), names_b.end());
  for (const std::string& name : names_a) {
    const Dataset dataset = file_a.open(name);
    diff.tensors.push_back(unpaired.erase(name) > 0
                               ? diff_datasets(name, dataset, file_b.open(name), options)
                               : TensorDiff{name, DiffStatus::missing, "only in A", type_text(dataset)});
  }
  if (unpaired.size() == names_b.size()) {
    throw InputError(
        fmt::format(R"(nothing to compare: no name is in both files. {} has "{}" and {} has "{}")", a,
                    names_a.front(), b, names_b.front()));
  }
  for (const std::string& name : names_b) {
    if (!unpaired.contains(name)) continue;
    diff.tensors.push_back({name, DiffStatus::missing, "only in B", "", type_text(file_b.open(name))});
  }
  const auto holds_nothing = [](const TensorDiff& tensor) {
    if (tensor.status != DiffStatus::ok) return false;
    return tensor.errors->finite + tensor.errors->actual.nan + tensor.errors->actual.inf == 0;
  };
  if (std::ranges::all_of(diff.tensors, holds_nothing)) {
    throw InputError("nothing to compare: every dataset is empty");
  }
  return diff;
}

}  // namespace opbench::numerics
