#include "ops/browse/config_template.h"

#include <gmock/gmock.h>

#include "ops/torch_names/wrapper.h"
#include "text/error.h"

namespace opbench::ops {
namespace {

TEST(ConfigTemplate, RunsForTheUsualOperators) {
  for (const auto* name :
       {"torch.add", "torch.mm", "torch.bmm", "torch.cat", "torch.gather", "torch.index_select",
        "torch.where", "torch.topk", "torch.reshape", "torch.permute", "torch.linalg.solve",
        "torch.bitwise_and", "aten::softmax", "aten::add.out", "aten::embedding", "aten::sum.dim_IntList",
        "torch.nn.MultiheadAttention", "torch.nn.TransformerDecoderLayer"}) {
    EXPECT_EQ(config_template(name).problem, "") << name;
  }
}

// This also calls every wrapper once.
TEST(ConfigTemplate, RunsForPythonsFunctionsAndModules) {
  std::vector<std::string> needing_edits;
  for (const auto& name : python::names()) {
    if (!config_template(name).problem.empty()) needing_edits.push_back(name.substr(name.rfind('.') + 1));
  }
  EXPECT_THAT(needing_edits, testing::IsSubsetOf({"CTCLoss", "Fold", "affine_grid", "ctc_loss", "fold",
                                                  "grid_sample", "prelu", "sampled_addmm"}));
}

TEST(ConfigTemplate, RefusesAnUnknownName) { EXPECT_THROW(config_template("torch.nope"), InputError); }

}  // namespace
}  // namespace opbench::ops
