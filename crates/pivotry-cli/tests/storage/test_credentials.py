"""Finding credentials, doing without, and never showing them."""

import json

import pytest
from servers import KEY, SECRET, Reply


@pytest.fixture
def stranger(pivotry, proxy):
    """The program without keys, on a machine that has no role."""
    del pivotry.env["AWS_ACCESS_KEY_ID"], pivotry.env["AWS_SECRET_ACCESS_KEY"]
    is_metadata = lambda request: request.path.startswith(("/latest", "/computeMetadata", "/?api"))
    proxy.answer = lambda request: Reply(404) if is_metadata(request) else request.forward()
    return pivotry


@pytest.mark.parametrize(("scheme", "variable"), [("s3", "AWS_ACCESS_KEY_ID"), ("gs", "GOOGLE_APPLICATION_CRED")])
def test_without_credentials_only_a_public_bucket_can_be_read(stranger, s3, scheme, variable):
    s3.put_object(Bucket="public", Key=f"{scheme}/a.csv", Body="n\n1\n")
    assert stranger("convert", f"{scheme}://public/{scheme}/*.csv") == "n\n1\n"
    for arguments in ([f"{scheme}://shop/a.csv"], ["absent.csv", "-o", f"{scheme}://shop/a.csv"]):
        assert "found no credentials" in stranger.error("convert", *arguments)
        assert variable in stranger.notes


def test_a_machine_has_its_role(stranger, proxy, folder):
    role = {"AccessKeyId": KEY, "SecretAccessKey": SECRET, "Token": "", "Expiration": "2999-01-01T00:00:00Z"}
    replies = {"token": "t", "": "role", "role": json.dumps(role)}
    metadata = lambda request: Reply(body=replies[request.path.split("/")[-1]].encode())
    proxy.answer = lambda request: metadata(request) if request.path.startswith("/latest") else request.forward()
    assert stranger("convert", folder.put("a.csv", "n\n1\n")) == "n\n1\n"


def test_wrong_keys_are_not_shown_even_if_the_server_echoes_them(pivotry, proxy, folder):
    url = folder.put("a.csv", "n\n1\n")
    pivotry.env["AWS_SECRET_ACCESS_KEY"] = "hush"
    assert "(SignatureDoesNotMatch)\nhelp: check AWS_ACCESS_KEY_ID" in pivotry.error("convert", url)
    assert "SignatureDoesNotMatch" in pivotry.error("convert", "absent.csv", "-o", url)
    pivotry.env["AWS_SESSION_TOKEN"] = "hush"
    proxy.answer = lambda request: Reply(400, b"" if request.command == "HEAD" else str(request.headers).encode())
    assert "hush" not in pivotry.error("convert", url) and KEY not in pivotry.notes


def test_azure_is_read_with_a_token_that_is_not_shown(pivotry, proxy):
    pivotry.env |= {"AZURE_STORAGE_ACCOUNT": "me", "AZURE_STORAGE_SAS_TOKEN": "sv=1&sig=hush"}
    headers = {"ETag": '"1"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT", "Content-Length": 4}
    replies = {
        "HEAD": Reply(200, b"", headers),
        "GET": Reply(206, b"n\n1\n", headers | {"Content-Range": "bytes 0-3/4"}),
    }
    proxy.answer = lambda request: replies[request.command] if "a.csv?sv=1&sig=hush" in request.path else Reply(403)
    assert pivotry("convert", "az://shop/a.csv") == "n\n1\n"
    assert "AZURE_STORAGE_SAS_TOKEN" in pivotry.error("convert", "az://shop/b.csv")
    assert "hush" not in pivotry.notes


def test_a_signed_url_is_read_by_range_and_its_query_shows_nowhere(pivotry, s3, folder, tmp_path):
    folder.put("a b.csv", "n\n1\n")
    url = s3.generate_presigned_url("get_object", {"Bucket": "shop", "Key": f"{folder.prefix}a b.csv"})
    job = {"input": url, "output": "out.csv", "incremental": True, "steps": [{"aggregate": {"by": "file"}}]}
    job["steps"].append({"sql": {"query": "select file from input, other", "tables": [f"other={url}"]}})
    (tmp_path / "job.yaml").write_text(json.dumps(job | {"read": {"filename": "file"}}))
    (tmp_path / "bad.yaml").write_text(json.dumps({"input": url, "stps": []}))
    shown = [pivotry(*command, "job.yaml") for command in (["run", "--report", "r.json"], ["status"], ["explain"])]
    assert (tmp_path / "out.csv").read_text().split() == ["file", url.split("?")[0]]
    shown += [pivotry.error("convert", url + "0"), pivotry.error("run", "bad.yaml"), pivotry.error("run", url)]
    shown += [pivotry.error("convert", "out.csv", "-o", url), pivotry.error("convert", f"s3://k:{SECRET}@shop/a")]
    shown += [pivotry.error("run", "job.yaml", url), pivotry.error(url), pivotry.error("convert", "--from", url)]
    shown += [path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".yaml"]
    assert not [text for text in shown if url[-64:] in text or KEY in text or SECRET in text]


def test_a_password_is_sent_and_not_shown(pivotry, proxy):
    proxy.answer = lambda request: Reply(
        200 if request.headers["Authorization"] == "Basic bWU6aEBzaA==" else 401, b"n\n1\n"
    )
    assert pivotry("convert", f"http://me:h%40sh@{proxy.address}/a", "--filename", "f") == f"n,f\n1,{proxy.url}/a\n"
    assert f"{proxy.url}/a: the server answered 401" in pivotry.error("convert", f"http://me:hush@{proxy.address}/a")
