// Serves Java Iceberg's CatalogHandlers over HTTP. Arguments: PORT JDBC_URL WAREHOUSE S3_ENDPOINT

import com.sun.net.httpserver.*;
import java.io.*;
import java.net.*;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.iceberg.catalog.*;
import org.apache.iceberg.exceptions.*;
import org.apache.iceberg.inmemory.*;
import org.apache.iceberg.io.*;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.*;
import org.apache.iceberg.rest.requests.*;
import org.apache.iceberg.rest.responses.*;
import org.apache.iceberg.shaded.com.fasterxml.jackson.annotation.*;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.*;

public class Rest {
  static final ObjectMapper JSON = new ObjectMapper();
  static JdbcCatalog catalog;

  public static void main(String[] arguments) throws IOException {
    JSON.setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY);
    JSON.configure(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES, false);
    JSON.setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);
    RESTSerializers.registerAll(JSON);
    catalog = new JdbcCatalog(properties -> new UnsignedS3(arguments[3]), null, true);
    catalog.initialize("default", Map.of("uri", arguments[1], "warehouse", arguments[2]));

    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 256);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", Rest::serve);
    server.start();
  }

  static void serve(HttpExchange exchange) throws IOException {
    int status = 200;
    Object answer;
    try {
      answer = route(exchange);
    } catch (Exception error) {
      status = status(error);
      String type = error.getClass().getSimpleName();
      answer = ErrorResponse.builder().responseCode(status).withType(type).withMessage("" + error.getMessage()).build();
      if (status == 500) error.printStackTrace();
    }
    byte[] body = JSON.writeValueAsBytes(answer);
    boolean hasBody = !exchange.getRequestMethod().equals("HEAD");
    exchange.getResponseHeaders().set("Content-Type", "application/json");
    exchange.sendResponseHeaders(status, hasBody ? body.length : -1);
    if (hasBody) exchange.getResponseBody().write(body);
    exchange.close();
  }

  /** The paths are /v1/config and /v1/namespaces/NAMESPACE/tables/TABLE, or a start of that. */
  static Object route(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getRawPath().substring("/v1/".length()).split("/");
    String method = exchange.getRequestMethod();
    if (path[0].equals("config")) return ConfigResponse.builder().build();
    if (path.length == 1) return CatalogHandlers.createNamespace(catalog, body(exchange, CreateNamespaceRequest.class));
    Namespace namespace = RESTUtil.decodeNamespace(path[1]);
    if (path.length == 2) return CatalogHandlers.loadNamespace(catalog, namespace);
    if (path[2].equals("register"))
      return CatalogHandlers.registerTable(catalog, namespace, body(exchange, RegisterTableRequest.class));
    if (path.length == 3)
      return method.equals("POST")
          ? CatalogHandlers.createTable(catalog, namespace, body(exchange, CreateTableRequest.class))
          : CatalogHandlers.listTables(catalog, namespace);
    TableIdentifier table = TableIdentifier.of(namespace, path[3]);
    if (method.equals("POST")) return CatalogHandlers.updateTable(catalog, table, body(exchange, UpdateTableRequest.class));
    if (!method.equals("DELETE")) return CatalogHandlers.loadTable(catalog, table);
    CatalogHandlers.dropTable(catalog, table);
    return Map.of();
  }

  static <T> T body(HttpExchange exchange, Class<T> type) throws IOException {
    return JSON.readValue(exchange.getRequestBody(), type);
  }

  static int status(Exception error) {
    if (error instanceof NoSuchTableException || error instanceof NoSuchNamespaceException) return 404;
    if (error instanceof CommitFailedException || error instanceof AlreadyExistsException) return 409;
    if (error instanceof IllegalArgumentException || error instanceof ValidationException) return 400;
    return 500;
  }

  /** Whole files by plain HTTP, since no package here has the AWS SDK that Iceberg's S3FileIO needs. */
  record UnsignedS3(String endpoint) implements FileIO {
    public InputFile newInputFile(String location) {
      return new InMemoryInputFile(location, send("GET", location, null));
    }

    public OutputFile newOutputFile(String location) {
      return new InMemoryOutputFile(location) {
        public PositionOutputStream createOrOverwrite() {
          return upload(location);
        }
      };
    }

    public void deleteFile(String location) {
      send("DELETE", location, null);
    }

    PositionOutputStream upload(String location) {
      ByteArrayOutputStream content = new ByteArrayOutputStream();
      return new PositionOutputStream() {
        public long getPos() {
          return content.size();
        }

        public void write(int value) {
          content.write(value);
        }

        public void close() {
          send("PUT", location, content.toByteArray());
        }
      };
    }

    byte[] send(String method, String location, byte[] body) {
      try {
        var request = (HttpURLConnection) new URL(endpoint + URI.create(location).getRawSchemeSpecificPart().substring(1)).openConnection();
        request.setRequestMethod(method);
        request.setDoOutput(body != null);
        if (body != null) request.getOutputStream().write(body);
        return request.getInputStream().readAllBytes();
      } catch (FileNotFoundException error) {
        throw new NotFoundException(error, "%s is missing", location);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }
}
