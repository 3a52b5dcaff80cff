"""The limits on images, and their cost in tokens."""

import base64
import io

from PIL import Image

from .outcomes import RefusedError

_MEDIA_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_MAX_ENCODED_BYTES = 5 * 1024 * 1024
_MAX_TOKENS = 1600  # Larger images are scaled down.


def check_images(images, limit):
    if len(images) > limit:
        raise RefusedError(f"too much media: {len(images)} images > {limit}")
    longest_side = 2000 if len(images) > 20 else 8000
    for image in images:
        source = image["source"]
        if source["type"] == "base64" and max(_size(source)) > longest_side:
            raise RefusedError(f"image dimensions exceed max allowed size: {longest_side} pixels")


def image_tokens(source):
    if source["type"] != "base64":
        return _MAX_TOKENS
    width, height = _size(source)
    return min(_MAX_TOKENS, width * height // 750 + 1)


def _size(source):
    claimed, data = source["media_type"], source["data"]
    if claimed not in _MEDIA_TYPES:
        raise RefusedError(f"image.source.base64.media_type: Input should be one of {_MEDIA_TYPES}")
    if len(data) > _MAX_ENCODED_BYTES:
        raise RefusedError(f"image exceeds 5 MB maximum: {len(data)} bytes > {_MAX_ENCODED_BYTES}")
    try:
        image = Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
    except ValueError:
        raise RefusedError("image.source.base64: invalid base64 data") from None
    except OSError:
        raise RefusedError("Could not process image") from None
    if image.get_format_mimetype() != claimed:
        raise RefusedError(f"Image does not match the provided media type {claimed}")
    return image.size
