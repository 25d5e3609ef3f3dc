#include "ops/bind/enums.h"

#include <c10/core/Layout.h>
#include <c10/core/MemoryFormat.h>
#include <c10/core/ScalarType.h>

#include <algorithm>
#include <map>

#include "spec/case/dtype.h"
#include "text/strings.h"

namespace opbench::ops {
namespace {

using EnumTable = std::map<std::string, std::int64_t>;

template <typename Enum>
EnumTable enum_table(const std::vector<std::pair<std::string, Enum>>& entries) {
  EnumTable table;
  for (const auto& [name, value] : entries) table[name] = static_cast<std::int64_t>(value);
  return table;
}

const EnumTable& table_of(Kind kind) {
  using c10::Layout, c10::MemoryFormat;
  static const auto dtypes =
      enum_table<c10::ScalarType>({c10::getStringToDtypeMap().begin(), c10::getStringToDtypeMap().end()});
  static const auto layouts = enum_table<Layout>({{"strided", Layout::Strided},
                                                  {"sparse_coo", Layout::Sparse},
                                                  {"sparse_csr", Layout::SparseCsr},
                                                  {"sparse_csc", Layout::SparseCsc},
                                                  {"sparse_bsr", Layout::SparseBsr},
                                                  {"sparse_bsc", Layout::SparseBsc},
                                                  {"_mkldnn", Layout::Mkldnn},
                                                  {"jagged", Layout::Jagged}});
  static const auto formats = enum_table<MemoryFormat>({{"contiguous", MemoryFormat::Contiguous},
                                                        {"contiguous_format", MemoryFormat::Contiguous},
                                                        {"preserve_format", MemoryFormat::Preserve},
                                                        {"channels_last", MemoryFormat::ChannelsLast},
                                                        {"channels_last_3d", MemoryFormat::ChannelsLast3d}});
  if (kind == Kind::dtype) return dtypes;
  return kind == Kind::layout ? layouts : formats;
}

}  // namespace

std::optional<std::int64_t> enum_value(Kind kind, const std::string& name) {
  std::string spelling = text::lower(name);
  if (spelling.starts_with("torch.")) spelling.erase(0, spelling.find('.') + 1);
  if (const auto* dtype = spec::find_dtype(name); dtype != nullptr && kind == Kind::dtype)
    spelling = dtype->name;
  const auto found = table_of(kind).find(spelling);
  return found == table_of(kind).end() ? std::nullopt : std::optional(found->second);
}

bool is_enum_value(Kind kind, std::int64_t number) {
  const auto& table = table_of(kind);
  return std::any_of(table.begin(), table.end(), [&](const auto& entry) { return entry.second == number; });
}

std::vector<std::string> enum_names(Kind kind) {
  std::vector<std::string> names;
  for (const auto& entry : table_of(kind)) names.push_back(entry.first);
  return names;
}

}  // namespace opbench::ops
