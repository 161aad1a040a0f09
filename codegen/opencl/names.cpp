#include "codegen/opencl/names.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "ir/intrinsic.h"

namespace tir2cl::codegen {
namespace {

// Keywords, types and macros of C and OpenCL C, and the functions that the printer calls.
constexpr std::string_view kWords =
    "asm auto break case const constant continue default do else enum extern false for generic global goto if inline "
    "kernel local pipe private read_only read_write register restrict return signed sizeof static struct switch true "
    "typedef typeof uniform union unsigned vec_step void volatile while write_only complex imaginary main defined "
    "size_t ptrdiff_t intptr_t uintptr_t sampler_t event_t queue_t ndrange_t clk_event_t reserve_id_t kernel_exec "
    "barrier select min max sampler linux unix NULL NAN INFINITY MAXFLOAT HUGE_VAL HUGE_VALF";

// These also stand with a number of lanes after them.
constexpr std::string_view kTypes = "bool char uchar short ushort int uint long ulong half float double quad f16 f16x";

// Whole families of built-ins, macros and our own helpers start with these.
constexpr std::string_view kPrefixes =
    "_ as_ convert_ vload vstore get_global_ get_group_ get_local_ get_num_ read_image write_image image1d_ image2d_ "
    "image3d_ atom_ atomic_ cl_ CL_ CLK_ M_ FLT_ DBL_ HALF_ FP_ CHAR_ SCHAR_ UCHAR_ SHRT_ USHRT_ INT_ UINT_ LONG_ "
    "ULONG_ floordiv_ floormod_ f16_ get_sub_group_ intel_sub_group_ sub_group_ subgroup_";

// The built-in functions that the printer never calls.
constexpr std::string_view kOtherFunctions =
    "abs abs_diff acospi all any asinpi atan2pi atanpi bitselect clamp cospi cross ctz degrees distance dot "
    "fast_distance fast_length fast_normalize fract frexp get_work_dim ilogb isequal isfinite isgreater isgreaterequal "
    "isinf isless islessequal islessgreater isnan isnormal isnotequal isordered isunordered ldexp length lgamma "
    "lgamma_r logb mad_hi mad_sat maxmag mem_fence minmag modf nan normalize pown prefetch printf radians "
    "read_mem_fence remquo rhadd rootn shuffle shuffle2 signbit sincos sinpi smoothstep tanpi upsample "
    "wait_group_events write_mem_fence";
constexpr std::string_view kOtherPrefixes = "async_work_group_ get_image_ half_ native_ work_group_";

std::vector<std::string_view> split(std::string_view words) {
  std::vector<std::string_view> list;
  for (size_t start = 0; start < words.size(); start += list.back().size() + 1)
    list.push_back(words.substr(start, words.find(' ', start) - start));
  return list;
}

bool is_reserved(std::string_view name) {
  static const auto words = [] {
    const auto list = split(kWords);
    std::unordered_set<std::string_view> set(list.begin(), list.end());
    for (const ir::Intrinsic& intrinsic : ir::intrinsics()) set.insert(intrinsic.opencl);
    return set;
  }();
  static const auto types = split(kTypes);
  const auto is_type = [&](std::string_view type) {
    return name.starts_with(type) && name.find_first_not_of("0123456789x", type.size()) == std::string_view::npos;
  };
  return words.contains(name) || std::ranges::any_of(types, is_type);
}

}  // namespace

std::string identifier(std::string_view name) {
  static const auto prefixes = split(kPrefixes);
  constexpr size_t kMaxLength = 200;
  std::string result(name.substr(0, kMaxLength));
  std::ranges::replace_if(
      result, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
  const bool starts_badly =
      result.empty() || std::isdigit(result[0]) != 0 ||
      std::ranges::any_of(prefixes, [&](std::string_view prefix) { return result.starts_with(prefix); });
  if (starts_badly) return (result.starts_with('_') ? "v" : "v_") + result;
  return is_reserved(result) ? result + "_" : result;
}

std::string kernel_identifier(std::string_view name) {
  static const auto functions = split(kOtherFunctions);
  static const auto prefixes = split(kOtherPrefixes);
  const std::string result = identifier(name);
  // No built-in ends as the kernels that TVM names do.
  const bool is_built_in =
      std::ranges::count(functions, result) > 0 ||
      (result.find("_kernel") == std::string::npos &&
       std::ranges::any_of(prefixes, [&](std::string_view prefix) { return result.starts_with(prefix); }));
  return is_built_in ? result + "_kernel" : result;
}

std::string NamePool::take(std::string_view wanted) {
  const std::string stem = identifier(wanted);
  std::string name = stem;
  while (!taken_.insert(name).second)
    name = identifier(stem + (stem.ends_with('_') ? "" : "_") + std::to_string(++last_number_[stem]));
  return name;
}

void NamePool::give_back(std::string_view wanted, const std::string& name) {
  taken_.erase(name);
  int& number = last_number_[identifier(wanted)];
  number = std::max(number - 1, 0);
}

}  // namespace tir2cl::codegen
