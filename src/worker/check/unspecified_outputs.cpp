#include "worker/check/unspecified_outputs.h"

#include <algorithm>
#include <optional>

#include "text/strings.h"

namespace opbench::check {

bool is_unspecified(std::string_view dispatcher_name, std::size_t position) {
  struct Group {
    std::optional<std::size_t> only_defined;
    std::string_view names;
  };
  static constexpr Group groups[] = {
      // Results in no promised order.
      {std::nullopt, "linalg_eig linalg_eigvals"},
      // What a kernel keeps for its own backward pass follows the result.
      {0,
       "embedding_bag _embedding_bag _embedding_bag_forward_only native_batch_norm _native_batch_norm_legit "
       "_native_batch_norm_legit_no_training _batch_norm_impl_index _batch_norm_with_update "
       "_batch_norm_no_update cudnn_batch_norm miopen_batch_norm log_sigmoid_forward _ctc_loss "
       "_scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention "
       "_scaled_dot_product_cudnn_attention"},
      // Vectors may have either sign.
      {0, "linalg_eigh _linalg_eigh"},
      {1, "svd linalg_svd _linalg_svd"},
  };
  constexpr std::string_view space = "aten::";
  if (!dispatcher_name.starts_with(space)) return false;
  dispatcher_name.remove_prefix(space.size());
  const std::string_view name = dispatcher_name.substr(0, dispatcher_name.find('.'));
  return std::ranges::any_of(groups, [&](const Group& group) {
    return group.only_defined != position && std::ranges::count(text::split(group.names, ' '), name) > 0;
  });
}

}  // namespace opbench::check
