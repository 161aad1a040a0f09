#include "runtime/launch/storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/launch/device_limits.h"
#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

AllocateRequest layout_of(const ScheduledVariable& sized, size_t tensor_bytes) {
  const Variable& variable = *sized.variable;
  AllocateRequest layout{variable.memory, tensor_bytes};
  if (!variable.is_image()) return layout;
  layout.texel = variable.texel.value_or(variable.dtype);
  Shape extents{kTexelChannels};
  for (size_t axis = 0; axis < sized.image.size(); ++axis) {
    // OpenCL has no empty images.
    extents.push_back(sized.image[axis] == 0 ? 1 : sized.image[axis]);
    layout.extents[axis] = extents.back();
  }
  layout.bytes = byte_size(layout.texel, extents);
  if (tensor_bytes * (kTexelChannels / variable.lanes) > layout.bytes) {
    throw InputError(fmt::format("`{}` is {}, which its image of {} texels cannot hold", variable.name,
                                 describe(variable.dtype, sized.shape), join_numbers(sized.image, " x ")));
  }
  return layout;
}

std::string describe(const AllocateRequest& layout) {
  if (layout.kind == MemoryKind::Buffer) return fmt::format("a buffer of {} bytes", layout.bytes);
  return fmt::format("an {} of {} {} texels", to_string(layout.kind), join_numbers(layout.extents, " x "),
                     to_string(layout.texel));
}

}  // namespace

void Storage::describe_tensor(const ScheduledVariable& sized) {
  variable_ = sized.variable;
  tensor_bytes_ = byte_size(variable_->dtype, sized.shape);
  const std::optional<Shape> corner = sized.corner();
  row_bytes_ = corner ? sized.texel_bytes() * (*corner)[0] : 0;
  rows_ = corner ? (*corner)[1] : 0;
}

size_t Storage::place_in_image(size_t at) const {
  if (row_bytes_ == 0) return at * (kTexelChannels / variable_->lanes);
  const size_t row = at / row_bytes_;
  const size_t image_row_bytes = layout_.extents[0] * kTexelChannels * byte_size(layout_.texel);
  return (row / rows_ * layout_.extents[1] + row % rows_) * image_row_bytes + at % row_bytes_;
}

bool Storage::resize(const ScheduledVariable& sized, size_t position, const FunctionOptions& options) {
  describe_tensor(sized);
  if (variable_->memory == MemoryKind::Scalar) return false;
  AllocateRequest layout = layout_of(sized, tensor_bytes_);
  layout.filler = options.filler;
  const bool is_guarded = options.guard_buffers && !variable_->is_image();
  if (!is_attached()) {
    if (!variable_->is_image() && !is_guarded) layout.bytes += options.padding;
    // A plain buffer stays if it is large enough, so that sizes which come and go allocate nothing.
    const bool may_be_larger = !variable_->is_image() && !is_guarded && options.padding == 0;
    if (owned_.get() != 0 && (layout_ == layout || (may_be_larger && layout_.bytes >= layout.bytes))) return false;
  }
  if (is_attached()) check_attached(layout);
  // The old memory goes first, so that a phone need not hold both.
  owned_ = {};
  guards_.reset();
  if (!is_attached()) {
    check_memory(device_->info(), *variable_, layout);
    if (is_guarded) guards_.emplace(*device_, layout, variable_->dtype, position);
    owned_ = {*device_, device_->allocate(guards_ ? guards_->buffer() : layout)};
  }
  layout_ = layout;
  return true;
}

void Storage::place_in(const Storage& block, const ScheduledVariable& sized) {
  describe_tensor(sized);
  layout_ = block.layout_;
  borrowed_ = block.handle();
  if (variable_->is_image()) layout_of(sized, tensor_bytes_);
}

void Storage::place_at(Handle parent, const Place& place, ScheduledVariable sized) {
  sized.image = place.image;
  describe_tensor(sized);
  // OpenCL has no empty buffers.
  layout_ = layout_of(sized, std::max<size_t>(tensor_bytes_, 1));
  check_memory(device_->info(), *variable_, layout_);
  layout_.parent = parent;
  layout_.offset = place.offset;
  layout_.row_pitch = place.row_pitch;
  owned_ = {*device_, device_->allocate(layout_)};
}

void Storage::check_attached(const AllocateRequest& needed) {
  const AllocateRequest given = device_->layout(attached_);
  const bool suits = variable_->is_image() ? given.texel == needed.texel && given.extents == needed.extents
                                           : given.bytes >= needed.bytes;
  if (given.kind == needed.kind && suits) return;
  throw InputError(
      fmt::format("`{}` needs {}, but is attached to {}", variable_->name, describe(needed), describe(given)));
}

void Storage::check_size(size_t bytes) const {
  if (variable_->memory == MemoryKind::Scalar)
    throw InputError(fmt::format("`{}` is a scalar, and has no memory", variable_->name));
  if (bytes != tensor_bytes_)
    throw InputError(fmt::format("`{}` has {} bytes, not {}", variable_->name, tensor_bytes_, bytes));
}

bool Storage::is_direct() const { return !variable_->is_image() || layout_.bytes == tensor_bytes_; }

Copy Storage::begin_write(std::span<const std::byte> tensor) {
  check_size(tensor.size());
  // A device only reads the bytes that it is to write.
  if (is_direct()) return {handle(), {const_cast<std::byte*>(tensor.data()), tensor.size()}};
  staging_.assign(layout_.bytes, std::byte{0});
  const size_t width = byte_size(variable_->dtype);
  for (size_t at = 0; at < tensor.size(); at += width) std::copy_n(&tensor[at], width, &staging_[place_in_image(at)]);
  return {handle(), staging_};
}

Copy Storage::begin_read(std::span<std::byte> tensor) {
  check_size(tensor.size());
  if (is_direct()) return {handle(), tensor};
  staging_.resize(layout_.bytes);
  return {handle(), staging_};
}

void Storage::end_read(std::span<std::byte> tensor) const {
  if (is_direct()) return;
  const size_t width = byte_size(variable_->dtype);
  for (size_t at = 0; at < tensor.size(); at += width) std::copy_n(&staging_[place_in_image(at)], width, &tensor[at]);
}

void Storage::write(std::span<const std::byte> tensor) { device_->write(handle(), begin_write(tensor).bytes); }

void Storage::read(std::span<std::byte> tensor) {
  device_->read(handle(), begin_read(tensor).bytes);
  end_read(tensor);
}

}  // namespace tir2cl::runtime
