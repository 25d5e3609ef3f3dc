// Each loss as a function of torch.nn.functional and as a module of torch.nn.

#include "ops/torch_names/arguments.h"
#include "ops/torch_names/wrapper.h"

namespace opbench::ops::python {
namespace {

void reduction(PythonCall& call) {
  // The two deprecated flags, where either is given, decide the reduction.
  if (call.given("size_average") || call.given("reduce")) {
    const auto is_on = [&](const char* name) { return !call.given(name) || call.flag(name); };
    call.set("reduction", {std::string(!is_on("reduce") ? "none" : is_on("size_average") ? "mean" : "sum")});
  }
  call.drop({"size_average", "reduce"});
  number_choice(call, "reduction", {"none", "mean", "sum"});
}

/// A loss of the difference between two tensors.
void distance(PythonCall& call) {
  if (call.given("weight")) unsupported("\"weight\"", "the loss with reduction \"none\"");
  call.drop({"weight"});
  if (call.target == "aten::smooth_l1_loss" && call.real("beta") == 0) {
    call.target = "aten::l1_loss";
    call.drop({"beta"});
  }
  call.side_calls.push_back(broadcast_pair());
  reduction(call);
}

void kl_div(PythonCall& call) {
  if (call.text("reduction") != "batchmean") return reduction(call);
  call.target = functional + "kl_div.batchmean";
  call.drop({"size_average", "reduce", "reduction"});
}

struct Loss {
  const char* function;
  const char* module;
  const char* inputs;
  const char* options;
  const char* target = nullptr;  ///< In ATen, if it has another name there.
  void (*rewrite)(PythonCall&) = reduction;
};

}  // namespace

std::vector<Wrapper> loss_wrappers() {
  const std::vector<Loss> losses = {
      {"l1_loss", "L1Loss", "input, target", "size_average=None, reduce=None, reduction='mean', weight=None",
       nullptr, distance},
      {"mse_loss", "MSELoss", "input, target",
       "size_average=None, reduce=None, reduction='mean', weight=None", nullptr, distance},
      {"huber_loss", "HuberLoss", "input, target", "reduction='mean', delta=1.0, weight=None", nullptr,
       distance},
      {"smooth_l1_loss", "SmoothL1Loss", "input, target",
       "size_average=None, reduce=None, reduction='mean', beta=1.0", nullptr, distance},
      {"cross_entropy", "CrossEntropyLoss", "input, target",
       "weight=None, size_average=None, ignore_index=-100, reduce=None, reduction='mean', "
       "label_smoothing=0.0",
       "cross_entropy_loss"},
      {"nll_loss", "NLLLoss", "input, target",
       "weight=None, size_average=None, ignore_index=-100, reduce=None, reduction='mean'", "nll_loss_nd"},
      {"binary_cross_entropy", "BCELoss", "input, target",
       "weight=None, size_average=None, reduce=None, reduction='mean'"},
      {"binary_cross_entropy_with_logits", "BCEWithLogitsLoss", "input, target",
       "weight=None, size_average=None, reduce=None, reduction='mean', pos_weight=None"},
      {"kl_div", "KLDivLoss", "input, target",
       "size_average=None, reduce=None, reduction='mean', log_target=False", nullptr, kl_div},
      {"poisson_nll_loss", "PoissonNLLLoss", "input, target",
       "log_input=True, full=False, size_average=None, eps=1e-8, reduce=None, reduction='mean'"},
      {"soft_margin_loss", "SoftMarginLoss", "input, target",
       "size_average=None, reduce=None, reduction='mean'"},
      {"multilabel_margin_loss", "MultiLabelMarginLoss", "input, target",
       "size_average=None, reduce=None, reduction='mean'"},
      {"multi_margin_loss", "MultiMarginLoss", "input, target",
       "p=1, margin=1.0, weight=None, size_average=None, reduce=None, reduction='mean'"},
      {"hinge_embedding_loss", "HingeEmbeddingLoss", "input, target",
       "margin=1.0, size_average=None, reduce=None, reduction='mean'"},
      {"cosine_embedding_loss", "CosineEmbeddingLoss", "input1, input2, target",
       "margin=0.0, size_average=None, reduce=None, reduction='mean'"},
      {"margin_ranking_loss", "MarginRankingLoss", "input1, input2, target",
       "margin=0.0, size_average=None, reduce=None, reduction='mean'"},
      {"triplet_margin_loss", "TripletMarginLoss", "anchor, positive, negative",
       "margin=1.0, p=2.0, eps=1e-6, swap=False, size_average=None, reduce=None, reduction='mean'"},
      {"ctc_loss", "CTCLoss", "log_probs, targets, input_lengths, target_lengths",
       "blank=0, reduction='mean', zero_infinity=False"},
  };
  std::vector<Wrapper> table;
  for (const auto& loss : losses) {
    const auto target = std::string("aten::") + (loss.target != nullptr ? loss.target : loss.function);
    table.push_back(
        {functional + loss.function, std::string(loss.inputs) + ", " + loss.options, target, loss.rewrite});
    table.push_back(
        {std::string("torch.nn.") + loss.module, loss.inputs, target, loss.rewrite, loss.options});
  }
  // These two make several calls.
  table.push_back({"torch.nn.GaussianNLLLoss", "input, target, var", functional + "gaussian_nll_loss",
                   nullptr, "*, full=False, eps=1e-6, reduction='mean'"});
  table.push_back({"torch.nn.MultiLabelSoftMarginLoss", "input, target",
                   functional + "multilabel_soft_margin_loss", nullptr, "weight=None, *, reduction='mean'"});
  return table;
}

}  // namespace opbench::ops::python
