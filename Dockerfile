FROM python:3.13-slim-trixie

# Chinese text in PDFs needs a font to embed. `db backup` needs a pg_dump that is no older than
# the server: this Debian's is 17, as in compose.yaml.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei postgresql-client \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=documents,notify,postgres
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[$EXTRAS]"

RUN useradd --uid 10002 --create-home --home-dir /data stepsign
USER stepsign
WORKDIR /data

ENV STEPSIGN_HOST=0.0.0.0
EXPOSE 10002
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:10002/healthz')"]
ENTRYPOINT ["stepsign"]
CMD ["serve"]
