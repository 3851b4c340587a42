# From the repository's root: docker build -f deployment/Dockerfile -t fairwatch .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY fairwatch fairwatch
# With every extra, since nothing can be installed once it runs on a read-only file system.
RUN python -m venv /opt/fairwatch \
    && /opt/fairwatch/bin/pip install --no-cache-dir -c requirements.lock '.[mysql,onnx,s3,sftp]'

FROM python:3.11-slim
RUN useradd --uid 1000 fairwatch \
    && install -d -o fairwatch -m 700 /workspace
COPY --from=build /opt/fairwatch /opt/fairwatch
# The workspace is the one place that can be written, and so also holds .ssh and .aws.
ENV PATH=/opt/fairwatch/bin:$PATH HOME=/workspace
USER 1000
WORKDIR /workspace
ENTRYPOINT ["fairwatch"]
CMD ["serve"]
