// Shares out memory greedily, from the largest temporary down. Each takes the smallest block that is free for all of
// its lifetime:
//
//   a: 400 bytes, launches 1 to 2            block 0, of 400 bytes: a, c
//   b: 100 bytes, launches 2 to 3      =>    block 1, of 100 bytes: b
//   c: 200 bytes, launches 3 to 4

#include "codegen/arena.h"

#include <algorithm>
#include <map>

#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// A block is as large as its largest member, whatever the sizes. This value of each only decides who shares with whom.
constexpr int64_t kTypicalSize = 256;

double typical_bytes(const Memory& memory) {
  double bytes = memory->type.bytes();
  for (const Expr& extent : memory->shape) {
    const Expr typical =
        rewrite(extent, [](const Expr& part) { return part->var ? constant(part->type, kTypicalSize) : part; });
    bytes *=
        static_cast<double>(as_int(as_int(typical) ? typical : Simplifier().simplify(typical)).value_or(kTypicalSize));
  }
  return bytes;
}

Exprs extents_of(const Image& image) { return {image.width, image.height, image.layers}; }

bool is_fixed(const Image& image) {
  return std::ranges::all_of(extents_of(image), [](const Expr& extent) { return as_int(extent).has_value(); });
}

/// Both of these need fixed extents.
int64_t texels_of(const Image& image) { return *as_int(image.width) * *as_int(image.height) * *as_int(image.layers); }

Image covering(Image image, const Image& other) {
  for (const auto extent : {&Image::width, &Image::height, &Image::layers}) {
    if (as_int(other.*extent) > as_int(image.*extent)) image.*extent = other.*extent;
  }
  return image;
}

struct Draft {
  ArenaBlock block;
  /// The last launch of each member, by its first.
  std::map<size_t, size_t> busy;

  bool is_free(const Lifetime& lifetime) const {
    const auto later = busy.upper_bound(lifetime.last);
    return later == busy.begin() || std::prev(later)->second < lifetime.first;
  }

  /// The texels that the block must gain in order to hold `memory`. Nothing if it cannot, or that would save nothing.
  std::optional<int64_t> growth(const Memory& memory, bool images_may_grow) const {
    const MemoryNode& first = *block.members[0];
    const Image& image = memory->image;
    if (first.scope != memory->scope) return std::nullopt;
    if (first.scope != Scope::Texture) return 0;
    if (first.type != memory->type || block.image.lanes != image.lanes || block.image.is_array != image.is_array)
      return std::nullopt;
    if (!is_fixed(block.image) || !is_fixed(image))
      return equal(extents_of(block.image), extents_of(image)) ? std::optional(0) : std::nullopt;
    const int64_t texels = texels_of(covering(block.image, image));
    if (!images_may_grow && texels != texels_of(image)) return std::nullopt;
    const int64_t gained = texels - texels_of(block.image);
    return gained < (images_may_grow ? texels_of(image) : 1) ? std::optional(gained) : std::nullopt;
  }
};

}  // namespace

bool uses_arena(const Function& function) { return has_constants(function) || is_model(function); }

std::vector<ArenaBlock> assign_blocks(std::vector<Lifetime> lifetimes, bool images_may_grow) {
  std::unordered_map<Memory, double> bytes;
  for (const Lifetime& lifetime : lifetimes) bytes[lifetime.memory] = typical_bytes(lifetime.memory);
  std::ranges::stable_sort(lifetimes, std::greater(), [&](const Lifetime& lifetime) { return bytes[lifetime.memory]; });
  std::vector<Draft> drafts;
  for (const Lifetime& lifetime : lifetimes) {
    Draft* best = nullptr;
    int64_t least = INT64_MAX;
    // A later block is no larger than an earlier one, and so wins a tie.
    for (Draft& draft : drafts) {
      const auto growth = draft.is_free(lifetime) ? draft.growth(lifetime.memory, images_may_grow) : std::nullopt;
      if (!growth || *growth > least) continue;
      best = &draft;
      least = *growth;
    }
    if (best == nullptr) {
      best = &drafts.emplace_back(Draft{{.image = lifetime.memory->image}});
    } else if (least > 0) {
      best->block.image = covering(best->block.image, lifetime.memory->image);
    }
    best->block.members.push_back(lifetime.memory);
    best->busy[lifetime.first] = lifetime.last;
  }
  std::vector<ArenaBlock> blocks;
  blocks.reserve(drafts.size());
  for (Draft& draft : drafts) blocks.push_back(std::move(draft.block));
  return blocks;
}

}  // namespace tir2cl::codegen
