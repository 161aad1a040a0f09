#pragma once

#include <array>
#include <string>

#include "attention/form.h"
#include "codegen/target.h"

namespace tir2cl::attention {

/// The parameters of a kernel. Attention with a few rows streams its keys, and any other works in blocks.
struct Tiling {
  /// The work-items of a group, its rows, and the keys of one trip of its loop.
  int64_t items = 1, rows = 1, keys = 1;
  /// The work-items that share the product of one key when streaming, and that share a row in blocks.
  int64_t lanes = 1;
  /// In blocks: the depths of the keys that shared memory holds at once.
  int64_t depths = 1;
  /// The steps that an innermost loop writes out.
  int64_t unroll = 1;
  /// When streaming: the groups that share the columns, each of which computes all scores; and the groups that share
  /// the keys, whose results a second launch merges.
  int64_t slices = 1, splits = 1;
  /// 1 if reads of tensors start before the work that precedes their use.
  int64_t prefetch = 0;

  bool operator==(const Tiling&) const = default;
};

struct Parameter {
  std::string_view name;
  int64_t Tiling::*member;
  /// What a change by a factor of two costs, when a tiling has to give way.
  double weight;
};

inline constexpr std::array<Parameter, 9> kParameters{{{"items", &Tiling::items, 1},
                                                       {"rows", &Tiling::rows, 1.2},
                                                       {"keys", &Tiling::keys, 1.1},
                                                       {"lanes", &Tiling::lanes, 0.9},
                                                       {"depths", &Tiling::depths, 0.6},
                                                       {"unroll", &Tiling::unroll, 0.8},
                                                       {"slices", &Tiling::slices, 1},
                                                       {"splits", &Tiling::splits, 1.3},
                                                       {"prefetch", &Tiling::prefetch, 0.7}}};

/// As in `items 128, rows 32, keys 64`, without the parameters that have their least value.
std::string to_string(const Tiling& tiling);

/// Whether the attention has so few rows, as in a decoding step, that no key is worth a place in shared memory.
bool is_streamed(const Attention& attention);

/// Whether the tiling suits the attention and is within the target's limits.
bool is_valid(const Attention& attention, const Tiling& tiling, const codegen::Target& target);

/// All tilings that are valid and sensible, those nearest to `preferred` first.
std::vector<Tiling> tilings_near(const Attention& attention, const Tiling& preferred, const codegen::Target& target);

}  // namespace tir2cl::attention
