# From the repository's root: docker build -f deployment/Dockerfile -t fairwatch .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY fairwatch fairwatch
RUN python -m venv /opt/fairwatch \
    && /opt/fairwatch/bin/pip install --no-cache-dir -c requirements.lock .

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home fairwatch \
    && install -d -o fairwatch -m 700 /workspace
COPY --from=build /opt/fairwatch /opt/fairwatch
ENV PATH=/opt/fairwatch/bin:$PATH
USER 1000
WORKDIR /workspace
ENTRYPOINT ["fairwatch"]
CMD ["serve"]
