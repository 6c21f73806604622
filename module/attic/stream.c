// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stream is cut into records, and each is one message of AES-GCM: its bytes and then its
 * tag. The nonce is the file's number and the record's, and the stream's size stays in RAM.
 * So a record that was changed, moved, cut off or taken from another file is refused.
 */
#include <crypto/aead.h>
#include <crypto/aes.h>
#include <linux/fadvise.h>
#include <linux/file.h>
#include <linux/random.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "attic/disk.h"
#include "attic/stream.h"

/* The largest allocation that the kernel does not count as costly. */
#define RECORD_BYTES SZ_32K
#define TAG_BYTES 16
#define TEXT_BYTES (RECORD_BYTES - TAG_BYTES)

/* The disk's cache takes RAM too, so it is emptied after this many records. */
#define CACHED_RECORDS 256

/**
 * struct dm_stream - one reader's or writer's place in a file
 * @file: see dm_stream_open(), like the next two
 * @number: see @file
 * @size: see @file
 * @position: bytes that the caller has written or read
 * @records: records that are on disk, or have been read from it
 * @offset: of @position in @record
 * @record: the present record
 * @request: for the cipher
 */
struct dm_stream {
	struct file *file;
	u64 number;
	u64 size;
	u64 position;
	u32 records;
	u32 offset;
	u8 *record;
	struct aead_request *request;
};

static DEFINE_MUTEX(cipher_lock);
static struct crypto_aead *cipher; /* under cipher_lock, until it is set */

static int make_cipher(void)
{
	struct crypto_aead *made = crypto_alloc_aead("gcm(aes)", 0, 0);
	u8 key[AES_KEYSIZE_256];
	int err;

	if (IS_ERR(made))
		return PTR_ERR(made);
	err = get_random_bytes_wait(key, sizeof(key));
	if (!err)
		err = crypto_aead_setkey(made, key, sizeof(key));
	if (!err)
		err = crypto_aead_setauthsize(made, TAG_BYTES);
	memzero_explicit(key, sizeof(key));
	if (err)
		crypto_free_aead(made);
	else
		cipher = made;
	return err;
}

/* Not at load, when the cipher's own modules may still be out of reach. */
int dm_stream_prepare_cipher(void)
{
	int err;

	mutex_lock(&cipher_lock);
	err = cipher ? 0 : make_cipher();
	mutex_unlock(&cipher_lock);
	return err;
}

void dm_stream_exit(void)
{
	crypto_free_aead(cipher);
}

struct dm_stream *dm_stream_open(struct file *file, u64 number, u64 size)
{
	struct dm_stream *stream = kmalloc(sizeof(*stream), GFP_KERNEL);

	if (!stream) {
		fput(file);
		return NULL;
	}
	*stream = (struct dm_stream){
		.file = file,
		.number = number,
		.size = size,
		.record = kmalloc(RECORD_BYTES, GFP_KERNEL | __GFP_NOWARN),
		.request = aead_request_alloc(cipher, GFP_KERNEL),
	};
	if (stream->record && stream->request)
		return stream;
	dm_stream_close(stream);
	return NULL;
}

static void drop_cache(struct dm_stream *stream, loff_t end)
{
	vfs_fadvise(stream->file, 0, end, POSIX_FADV_DONTNEED);
}

void dm_stream_close(struct dm_stream *stream)
{
	drop_cache(stream, 0);
	fput(stream->file);
	aead_request_free(stream->request);
	kfree_sensitive(stream->record);
	kfree(stream);
}

/* Runs @operation in place over the first @size bytes of the present record. */
static int run_cipher(struct dm_stream *stream, int (*operation)(struct aead_request *), u32 size)
{
	struct {
		__le64 number;
		__le32 record;
	} nonce = { cpu_to_le64(stream->number), cpu_to_le32(stream->records) };
	struct scatterlist record;
	DECLARE_CRYPTO_WAIT(wait);

	sg_init_one(&record, stream->record, RECORD_BYTES);
	aead_request_set_callback(stream->request,
				  CRYPTO_TFM_REQ_MAY_BACKLOG | CRYPTO_TFM_REQ_MAY_SLEEP,
				  crypto_req_done, &wait);
	aead_request_set_ad(stream->request, 0);
	aead_request_set_crypt(stream->request, &record, &record, size, (u8 *)&nonce);
	return crypto_wait_req(operation(stream->request), &wait);
}

static loff_t next_record_at(const struct dm_stream *stream)
{
	return (loff_t)stream->records * RECORD_BYTES;
}

/* A write that falls short does not say why, but the next one does. */
static int write_all(struct file *file, const u8 *bytes, size_t size, loff_t *at)
{
	while (size) {
		ssize_t done = kernel_write(file, bytes, size, at);

		if (done <= 0)
			return done ?: -ENOSPC;
		bytes += done;
		size -= done;
	}
	return 0;
}

static int write_record(struct dm_stream *stream)
{
	size_t size = stream->offset + TAG_BYTES;
	loff_t at = next_record_at(stream);
	int err;

	/* A nonce must never come twice. */
	if (stream->records == U32_MAX)
		return -EFBIG;
	err = run_cipher(stream, crypto_aead_encrypt, stream->offset);
	if (err)
		return err;
	err = write_all(stream->file, stream->record, size, &at);
	if (err)
		return err;
	stream->offset = 0;
	if (++stream->records % CACHED_RECORDS)
		return 0;
	err = vfs_fsync(stream->file, true);
	drop_cache(stream, at);
	return err;
}

int dm_stream_write(struct dm_stream *stream, const void *bytes, size_t size)
{
	while (size) {
		size_t step = min_t(size_t, size, TEXT_BYTES - stream->offset);

		memcpy(stream->record + stream->offset, bytes, step);
		stream->offset += step;
		stream->position += step;
		bytes += step;
		size -= step;
		if (stream->offset == TEXT_BYTES) {
			int err = write_record(stream);

			if (err)
				return err;
		}
	}
	return 0;
}

int dm_stream_finish(struct dm_stream *stream)
{
	int err = stream->offset ? write_record(stream) : 0;

	if (err)
		return err;
	return vfs_fsync(stream->file, true);
}

static int read_record(struct dm_stream *stream)
{
	size_t size = min_t(u64, stream->size - stream->position, TEXT_BYTES) + TAG_BYTES;
	int err = dm_disk_read(stream->file, stream->record, size, next_record_at(stream));

	if (err)
		return err;
	err = run_cipher(stream, crypto_aead_decrypt, size);
	if (++stream->records % CACHED_RECORDS == 0)
		drop_cache(stream, next_record_at(stream));
	return err;
}

int dm_stream_read(struct dm_stream *stream, void *bytes, size_t size)
{
	if (size > stream->size - stream->position)
		return -EIO;
	while (size) {
		size_t step = min_t(size_t, size, TEXT_BYTES - stream->offset);
		int err = stream->offset ? 0 : read_record(stream);

		if (err)
			return err;
		memcpy(bytes, stream->record + stream->offset, step);
		stream->offset = (stream->offset + step) % TEXT_BYTES;
		stream->position += step;
		bytes += step;
		size -= step;
	}
	return 0;
}

u64 dm_stream_position(const struct dm_stream *stream)
{
	return stream->position;
}

u64 dm_stream_disk_bytes(u64 size)
{
	return round_up(size + DIV_ROUND_UP_ULL(size, TEXT_BYTES) * TAG_BYTES, SZ_4K);
}
