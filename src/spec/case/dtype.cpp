#include "spec/case/dtype.h"

#include <utility>

#include "text/strings.h"

namespace opbench::spec {
namespace {

using Kind = Dtype::Kind;

constexpr Dtype dtypes[] = {{"float32", Kind::real, 4},
                            {"float64", Kind::real, 8},
                            {"float16", Kind::real, 2},
                            {"bfloat16", Kind::real, 2},
                            {"int64", Kind::signed_integer, 8},
                            {"int32", Kind::signed_integer, 4},
                            {"int16", Kind::signed_integer, 2},
                            {"int8", Kind::signed_integer, 1},
                            {"uint8", Kind::unsigned_integer, 1},
                            {"uint16", Kind::unsigned_integer, 2},
                            {"uint32", Kind::unsigned_integer, 4},
                            {"uint64", Kind::unsigned_integer, 8},
                            {"bool", Kind::boolean, 1},
                            {"complex32", Kind::complex, 4},
                            {"bcomplex32", Kind::complex, 4},
                            {"complex64", Kind::complex, 8},
                            {"complex128", Kind::complex, 16},
                            {"float8_e4m3fn", Kind::real, 1},
                            {"float8_e4m3fnuz", Kind::real, 1},
                            {"float8_e5m2", Kind::real, 1},
                            {"float8_e5m2fnuz", Kind::real, 1},
                            {"float8_e8m0fnu", Kind::real, 1},
                            {"float4_e2m1fn_x2", Kind::other, 1},
                            {"qint8", Kind::other, 1},
                            {"quint8", Kind::other, 1},
                            {"qint32", Kind::other, 4},
                            {"quint4x2", Kind::other, 1},
                            {"quint2x4", Kind::other, 1},
                            {"bits1x8", Kind::other, 1},
                            {"bits2x4", Kind::other, 1},
                            {"bits4x2", Kind::other, 1},
                            {"bits8", Kind::other, 1},
                            {"bits16", Kind::other, 2},
                            {"int1", Kind::other, 1},
                            {"int2", Kind::other, 1},
                            {"int3", Kind::other, 1},
                            {"int4", Kind::other, 1},
                            {"int5", Kind::other, 1},
                            {"int6", Kind::other, 1},
                            {"int7", Kind::other, 1},
                            {"uint1", Kind::other, 1},
                            {"uint2", Kind::other, 1},
                            {"uint3", Kind::other, 1},
                            {"uint4", Kind::other, 1},
                            {"uint5", Kind::other, 1},
                            {"uint6", Kind::other, 1},
                            {"uint7", Kind::other, 1}};

constexpr std::pair<std::string_view, std::string_view> dtype_aliases[] = {
    {"float", "float32"},      {"fp32", "float32"},
    {"double", "float64"},     {"fp64", "float64"},
    {"half", "float16"},       {"fp16", "float16"},
    {"bf16", "bfloat16"},      {"long", "int64"},
    {"int", "int32"},          {"short", "int16"},
    {"char", "int8"},          {"byte", "uint8"},
    {"chalf", "complex32"},    {"complexhalf", "complex32"},
    {"cfloat", "complex64"},   {"complexfloat", "complex64"},
    {"cdouble", "complex128"}, {"complexdouble", "complex128"}};

}  // namespace

const Dtype* find_dtype(std::string_view spelling) {
  const std::string lower = text::lower(text::trim(spelling));
  std::string_view name = lower;
  if (name.starts_with("torch.")) name.remove_prefix(6);
  for (const auto& [alias, meaning] : dtype_aliases) {
    if (name == alias) name = meaning;
  }
  for (const Dtype& dtype : dtypes) {
    if (dtype.name == name) return &dtype;
  }
  return nullptr;
}

std::vector<std::string> dtype_spellings() {
  std::vector<std::string> names;
  for (const Dtype& dtype : dtypes) names.emplace_back(dtype.name);
  for (const auto& alias : dtype_aliases) names.emplace_back(alias.first);
  return names;
}

}  // namespace opbench::spec
