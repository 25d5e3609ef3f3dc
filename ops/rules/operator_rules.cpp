#include "ops/rules/operator_rules.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "ops/rules/valid_fills.h"
#include "text/strings.h"

namespace opbench::ops {
namespace {

void index_along_dim(const ValidFills& fills) {
  fills.below("index", fills.size("self", fills.values.integer("dim")));
}

void class_targets(const ValidFills& fills) {
  fills.below("target", fills.size("self", fills.shape("self").size() > 1 ? 1 : 0));
}

void bags(const ValidFills& fills) {
  fills.below("indices", fills.size("weight", 0));
  fills.bag_offsets();
}

void embedding_gradient(const ValidFills& fills) {
  const auto rows =
      fills.values.given("num_weights") ? fills.values.integer("num_weights") : fills.size("weight", 0);
  fills.below("indices", rows);
  fills.below("maximum_indices", rows);
  fills.below("offset2bag", fills.size("grad", 0));
  fills.between("bag_size", 1, 9);
  fills.bag_offsets();
}

/// The elements of a shape that is given as a list of sizes.
std::int64_t listed_elements(const ValidFills& fills, const char* sizes) {
  double count = 1;
  for (const auto size : fills.values.integers(sizes, 1)) count *= static_cast<double>(size);
  return static_cast<std::int64_t>(std::clamp(count, 0.0, 0x1p62));
}

/// A backward operator has the shape that was indexed as a list of sizes.
void index_into_listed_shape(const ValidFills& fills, const char* index, const char* sizes) {
  const auto shape = fills.values.integers(sizes, 1);
  const auto dim = fills.values.integer("dim");
  const auto at = dim < 0 ? dim + std::ssize(shape) : dim;
  fills.below(index, at >= 0 && at < std::ssize(shape) ? shape[at] : 1);
}

void repeats(const ValidFills& fills) {
  if (!fills.values.given("output_size")) return fills.between("repeats", 1, 4);
  auto total = fills.values.integer("output_size");
  // A single count holds for every item.
  if (fills.elements("repeats") == 1) {
    const auto items =
        fills.values.given("dim") ? fills.size("self", fills.values.integer("dim")) : fills.elements("self");
    total /= std::max<std::int64_t>(items, 1);
  }
  fills.equal_parts("repeats", total, /*as_offsets=*/false);
}

/// The source must have an element for each one that the mask selects.
void scatter_mask(const ValidFills& fills, const char* target, std::int64_t source_elements) {
  if (source_elements < fills.elements(target)) fills.mask_selecting(source_elements, target);
}

void ctc_targets(const ValidFills& fills) {
  const auto batch = fills.shape("log_probs").size() > 2 ? fills.size("log_probs", 1) : 1;
  const auto length = fills.elements("targets") / std::max<std::int64_t>(batch, 1);
  const auto classes = fills.size("log_probs", -1);
  const bool blank_first = fills.values.integer("blank") == 0;
  fills.between("targets", blank_first ? 1 : 0,
                blank_first ? classes - 1 : fills.values.integer("blank") - 1);
  fills.between("input_lengths", fills.size("log_probs", 0), fills.size("log_probs", 0));
  fills.between("target_lengths", length, length);
}

void segments(const ValidFills& fills) {
  const auto total = fills.size("data", fills.values.integer("axis"));
  fills.equal_parts("lengths", total, /*as_offsets=*/false);
  fills.equal_parts("offsets", total, /*as_offsets=*/true);
}

/// The hidden state, which for an LSTM is a list, has a row for each sequence.
void packed_recurrence(const ValidFills& fills) {
  spec::Argument* state = fills.values.find("hx");
  if (auto* list = state != nullptr ? as<spec::List>(*state) : nullptr;
      list != nullptr && !list->items.empty())
    state = &list->items.front();
  const auto* tensor = state != nullptr ? as<spec::Tensor>(*state) : nullptr;
  fills.packed_batches("data", tensor != nullptr && tensor->shape.size() > 1 ? tensor->shape[1] : 0);
}

struct OperatorRule {
  /// ATen's names, with spaces between. Each also stands for its in-place form.
  const char* operators;
  void (*make_valid)(const ValidFills&);
  /// The parameters that get no gradient by default.
  const char* no_gradient = "";
};

const std::vector<OperatorRule>& rule_table() {
  using Fills = const ValidFills&;
  static const std::vector<OperatorRule> table = {
      {"index_select gather gather_backward scatter scatter_add scatter_reduce index_add index_copy "
       "index_fill index_reduce",
       index_along_dim},
      {"index_select_backward", [](Fills f) { index_into_listed_shape(f, "index", "self_sizes"); }},
      {"value_selecting_reduction_backward", [](Fills f) { index_into_listed_shape(f, "indices", "sizes"); }},
      {"cummaxmin_backward", [](Fills f) { f.below("indices", f.size("input", f.values.integer("dim"))); }},
      {"masked_select_backward", [](Fills f) { f.mask_selecting(f.elements("grad"), "input"); }},
      {"masked_scatter", [](Fills f) { scatter_mask(f, "self", f.elements("source")); }},
      {"masked_scatter_backward",
       [](Fills f) { scatter_mask(f, "grad_output", listed_elements(f, "sizes")); }},
      {"tensor_split", [](Fills f) { f.between("tensor_indices_or_sections", 1, 2); }},
      {"take put", [](Fills f) { f.below("index", f.elements("self")); }},
      {"take_along_dim",
       [](Fills f) {
         f.below("indices",
                 f.values.given("dim") ? f.size("self", f.values.integer("dim")) : f.elements("self"));
       }},
      {"index index_put _index_put_impl _unsafe_index _unsafe_index_put",
       [](Fills f) { f.advanced_indices(); }},
      {"embedding", [](Fills f) { f.below("indices", f.size("weight", 0)); }},
      {"embedding_renorm", [](Fills f) { f.below("indices", f.size("self", 0)); }},
      {"embedding_bag _embedding_bag _embedding_bag_forward_only", bags},
      {"embedding_backward embedding_dense_backward embedding_sparse_backward _embedding_bag_backward "
       "_embedding_bag_dense_backward _embedding_bag_sparse_backward "
       "_embedding_bag_per_sample_weights_backward",
       embedding_gradient},
      {"cross_entropy_loss nll_loss nll_loss_nd nll_loss_forward nll_loss_backward nll_loss2d "
       "nll_loss2d_forward nll_loss2d_backward multi_margin_loss multi_margin_loss_backward "
       "multilabel_margin_loss multilabel_margin_loss_forward multilabel_margin_loss_backward",
       class_targets, "weight total_weight"},
      {"binary_cross_entropy binary_cross_entropy_backward binary_cross_entropy_with_logits", nullptr,
       "weight pos_weight"},
      {"soft_margin_loss soft_margin_loss_backward hinge_embedding_loss cosine_embedding_loss "
       "margin_ranking_loss",
       nullptr, "target"},
      {"ctc_loss _ctc_loss _ctc_loss_backward", ctc_targets},
      {"segment_reduce _segment_reduce_backward", segments},
      {"lu_solve lu_unpack", [](Fills f) { f.between("LU_pivots", 1, f.size("LU_pivots", -1)); }},
      {"linalg_lu_solve linalg_ldl_solve", [](Fills f) { f.between("pivots", 1, f.size("pivots", -1)); }},
      {"linalg_cholesky linalg_cholesky_ex cholesky cholesky_inverse linalg_solve_triangular",
       [](Fills f) { f.positive_definite(0); }},
      {"cholesky_solve triangular_solve", [](Fills f) { f.positive_definite(1); }},
      {"lstm gru rnn_tanh rnn_relu _pad_packed_sequence", packed_recurrence},
      {"_pack_padded_sequence",
       [](Fills f) {
         const auto length = f.size("input", f.values.flag("batch_first") ? 1 : 0);
         f.between("lengths", length, length);
       }},
      {"_pack_padded_sequence_backward", [](Fills f) { f.packed_batches("grad", 0); }},
      {"cov", [](Fills f) { f.between("fweights", 1, 9); }},
      {"_sparse_mm_reduce_impl_backward", [](Fills f) { f.below("arg_out", 1); }},
      {"one_hot",
       [](Fills f) {
         f.below("self", f.values.integer("num_classes") > 0 ? f.values.integer("num_classes") : 10);
       }},
      {"bincount",
       [](Fills f) { f.below("self", std::max<std::int64_t>(f.values.integer("minlength"), 10)); }},
      {"repeat_interleave", repeats},
      {"max_unpool2d max_unpool3d", [](Fills f) { f.below("indices", listed_elements(f, "output_size")); }},
      {"max_pool2d_with_indices_backward adaptive_max_pool2d_backward fractional_max_pool2d_backward",
       [](Fills f) { f.below("indices", f.elements("self", 2)); }},
      {"max_pool3d_with_indices_backward adaptive_max_pool3d_backward fractional_max_pool3d_backward",
       [](Fills f) { f.below("indices", f.elements("self", 3)); }},
      {"fractional_max_pool2d fractional_max_pool3d", nullptr, "random_samples"},
      {"log_sigmoid_backward rrelu_with_noise_backward _standard_gamma_grad", nullptr, "buffer noise output"},
      {"linalg_pinv", nullptr, "atol rtol"},
      {"_grouped_mm", nullptr, "bias"},
      {"fake_quantize_per_tensor_affine fake_quantize_per_channel_affine "
       "fake_quantize_per_channel_affine_cachemask "
       "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams fused_moving_avg_obs_fake_quant "
       "_fused_moving_avg_obs_fq_helper",
       nullptr, "scale zero_point running_min running_max"},
      {"searchsorted", [](Fills f) { f.ascending("sorted_sequence"); }},
      {"bucketize", [](Fills f) { f.ascending("boundaries"); }},
      {"div divide floor_divide remainder fmod", [](Fills f) { f.between("other", 1, 9); }},
      {"pow", [](Fills f) { f.between("exponent", 0, 3); }},
      {"bitwise_left_shift bitwise_right_shift __lshift__ __rshift__",
       [](Fills f) { f.between("other", 0, 7); }},
  };
  return table;
}

const OperatorRule* find_rule(std::string_view op) {
  static const auto by_name = [] {
    std::unordered_map<std::string, const OperatorRule*> map;
    for (const auto& rule : rule_table()) {
      for (const auto& name : text::split(rule.operators, ' ')) map["aten::" + name] = &rule;
    }
    return map;
  }();
  if (op.ends_with('_') && !op.ends_with("__")) op.remove_suffix(1);
  const auto found = by_name.find(std::string(op));
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace

void make_valid(const std::string& op, NamedValues& values, std::uint64_t seed) {
  const auto* rule = find_rule(op);
  if (rule != nullptr && rule->make_valid != nullptr) rule->make_valid({values, seed});
  // With no rule the dimension is not known, but 0 indexes any.
  if (rule == nullptr && op.starts_with("aten::")) {
    for (const auto* name : {"index", "indices"}) ValidFills{values, seed}.below(name, 1);
  }
}

bool needs_positive_inputs(const std::string& op) {
  constexpr std::array parts{
      "sqrt", "pow", "_fused_", "multinomial", "bernoulli", "poisson", "binary_cross_entropy"};
  const auto holds = [&](const char* part) { return op.find(part) != std::string::npos; };
  return std::any_of(parts.begin(), parts.end(), holds) || (holds("log") && !holds("softmax"));
}

bool takes_gradient(const std::string& op, const std::string& parameter) {
  static const std::set<std::string> never = {"mask", "attn_bias", "running_mean", "running_var"};
  if (never.contains(parameter) || parameter.ends_with("_mask")) return false;
  const auto* rule = find_rule(op);
  if (rule == nullptr) return true;
  const auto names = text::split(rule->no_gradient, ' ');
  return std::find(names.begin(), names.end(), parameter) == names.end();
}

bool is_random(const std::string& op, bool seeded, NamedValues& values) {
  if (op.starts_with("aten::empty") || op.starts_with("aten::new_empty") || op.starts_with("aten::resize"))
    return true;
  if (!seeded) return false;
  for (const auto* name : {"train", "training"}) {
    if (values.given(name) && !values.flag(name)) return false;
  }
  for (const auto* name :
       {"dropout", "dropout_p", op.find("dropout") != std::string::npos ? "p" : "dropout"}) {
    if (values.given(name) && values.real(name) == 0) return false;
  }
  return true;
}

}  // namespace opbench::ops
